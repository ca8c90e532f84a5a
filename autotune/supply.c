#include "autotune/supply.h"

#include "autotune/shelf.h"
#include "autotune/untimed.h"
#include "jit/counters.h"
#include "jit/log.h"
#include "jit/module.h"
#include "jit/workspace.h"

static status make_do(const struct order *order, enum plan_role role, struct plan *plan)
{
    const struct problem *problem = order->problem;
    if (shelf_borrow(order->context, problem, role, plan))
        return STATUS_OK;
    status outcome = shelf_search(order->context, problem, role, NULL, plan);
    if (role == PLAN_SPARE)
        return outcome;
    counter_add(COUNTER_MISSES);
    if (log_is_wanted())
        log_event(EVENT_MISS, "%s was not preloaded", problem_format(problem).text);
    if (log_is_wanted() && outcome == STATUS_OK)
        log_event(EVENT_FALLBACK, "%s runs %s, the best kernel that is loaded",
                  problem_format(problem).text, variant_format(&plan->variant).text);
    return outcome;
}

static status plan_anew(const struct order *order, enum plan_role role, bool pinned,
                        struct plan *plan)
{
    /* Only a preload comes here in the mode `loaded`. */
    struct request request = {
        .mode = order->mode == TUNE_LOADED ? TUNE_ESTIMATE : order->mode,
        .stream = order->stream,
        .trusts_other_cards = order->mode == TUNE_LOADED,
    };
    enum origin origin = ORIGIN_MODEL;
    if (role == PLAN_SPARE) {
        TRY(planner_spare(order->context, order->problem, request.mode, plan));
    } else {
        TRY(settings_tune_seconds(&request.seconds));
        TRY(planner_plan(order->context, order->problem, &request, plan, &origin));
    }
    /* The model's choices have no end, and it can make them again among the kernels. */
    if (origin == ORIGIN_MODEL && !pinned)
        return shelf_keep_kernel(plan);
    return shelf_keep(plan, role, pinned || origin != ORIGIN_NEIGHBOUR);
}

status supply_plan(const struct order *order, enum plan_role role, struct plan *plan,
                   bool *stands_in)
{
    *stands_in = false;
    if (shelf_recall(order->context, order->problem, role, plan))
        return STATUS_OK;
    *stands_in = order->mode == TUNE_LOADED;
    return *stands_in ? make_do(order, role, plan) : plan_anew(order, role, false, plan);
}

static status pin(const struct order *order, enum plan_role role, struct plan *plan)
{
    if (shelf_recall(order->context, order->problem, role, plan))
        return STATUS_OK;
    return plan_anew(order, role, true, plan);
}

static status load_variant(const struct order *order, const struct variant *variant,
                           bool may_compile)
{
    struct recipe recipe = variant_recipe(variant, order->problem, &order->context->target);
    const struct binary *binary = NULL;
    struct plan plan;
    TRY(untimed_binary(&recipe, NULL, may_compile, &binary));
    TRY(plan_make(order->context, order->problem, variant, binary, &plan));
    return shelf_keep_kernel(&plan);
}

/* One kernel serves every size: any that is loaded or cached, else the family's default. */
static status load_plain(const struct order *order)
{
    const struct family *plain = operation_plain_family(order->problem->operation);
    const struct variant usual = variant_default(plain);
    struct plan plan;
    if (shelf_search(order->context, order->problem, PLAN_MAIN, plain, &plan) == STATUS_OK)
        return STATUS_OK;

    struct candidates candidates = {.problem = order->problem, .target = &order->context->target};
    candidates_offer(&candidates, &usual);
    plain->enumerate(&candidates);
    status outcome = candidates.count > 0 ? STATUS_NOT_CACHED : STATUS_OK;
    for (int i = 0; i < candidates.count && outcome == STATUS_NOT_CACHED; i++)
        outcome = load_variant(order, &candidates.items[i].variant, false);
    if (outcome == STATUS_NOT_CACHED && order->mode != TUNE_CACHED)
        outcome = load_variant(order, &candidates.items[0].variant, true);
    candidates_free(&candidates);
    return outcome;
}

/* The problem itself runs without these kernels, so a cache that lacks them fails no preload. */
static status excuse(status outcome, const char *what, const struct problem *problem)
{
    if (outcome != STATUS_NOT_CACHED && outcome != STATUS_NO_COMPILER)
        return outcome;
    char reason[FAILURE_TEXT_SIZE];
    failure_save(reason);
    log_event(EVENT_FALLBACK, "no kernel %s is loaded for %s: %s", what,
              problem_format(problem).text, reason);
    return STATUS_OK;
}

static status preload(const struct order *order, size_t *workspace_bytes)
{
    struct plan plan;
    TRY(pin(order, PLAN_MAIN, &plan));
    if (plan.workspace_bytes > *workspace_bytes)
        *workspace_bytes = plan.workspace_bytes;
    if (plan_needs_workspace(&plan))
        TRY(excuse(pin(order, PLAN_SPARE, &plan), "that needs no workspace", order->problem));
    return excuse(load_plain(order), "of the plain family", order->problem);
}

status supply_preload(const struct order *order, size_t *workspace_bytes)
{
    CUstreamCaptureMode mode = capture_relax();
    status outcome = preload(order, workspace_bytes);
    capture_restore(mode);
    return outcome;
}

status supply_preload_plain(struct context *context, const struct problem *problem)
{
    CUstreamCaptureMode mode = capture_relax();
    status outcome = load_plain(&(struct order){context, problem, TUNE_CACHED});
    capture_restore(mode);
    return excuse(outcome, "of the plain family", problem);
}

status supply_reserve(struct context *context, size_t workspace_bytes)
{
    CUstreamCaptureMode mode = capture_relax();
    status outcome = module_reserve_stack(context);
    if (outcome == STATUS_OK && workspace_bytes > 0)
        outcome = workspace_reserve(context, workspace_bytes);
    capture_restore(mode);
    return outcome;
}
