#include "autotune/dispatch.h"

#include <stdatomic.h>

#include "autotune/journal.h"
#include "autotune/plan_table.h"
#include "autotune/supply.h"
#include "jit/counters.h"
#include "jit/log.h"
#include "jit/workspace.h"

static atomic_uint era;

struct call {
    struct scope scope;
    const struct problem *problem;
    const struct call_options *options;
    bool was_cold;
    unsigned era; /* read before the mode, so that a change in between dismisses a stand-in */
};

static bool find(const struct call *call, struct table_entry *entry)
{
    const struct call_options *options = call->options;
    if (!plan_table_find(call->scope.context, call->problem, PLAN_MAIN, entry))
        return false;
    return !entry->stands_in ||
           (entry->era == era &&
            (options->has_mode ? options->mode == TUNE_LOADED : entry->by_default_mode));
}

/* Misses on the way to a plan are not the caller's failures. */
static status add(const struct call *call, enum tune_mode mode, enum plan_role role,
                  struct table_entry *entry)
{
    const struct order order = {call->scope.context, call->problem, mode, call->options->stream};
    *entry = (struct table_entry){
        .context = order.context->serial,
        .role = role,
        .by_default_mode = !call->options->has_mode,
        .era = call->era,
    };
    char earlier_failure[FAILURE_TEXT_SIZE];
    failure_save(earlier_failure);
    TRY(supply_plan(&order, role, &entry->plan, &entry->stands_in));
    failure_set("%s", earlier_failure);
    plan_table_put(entry);
    return STATUS_OK;
}

/* Loads the spare now, so that no later call has to. A failure matters only once it is wanted. */
static void add_spare(const struct call *call, enum tune_mode mode)
{
    char earlier_failure[FAILURE_TEXT_SIZE];
    struct table_entry spare;
    failure_save(earlier_failure);
    if (add(call, mode, PLAN_SPARE, &spare) != STATUS_OK)
        log_event(EVENT_FALLBACK, "a call cannot run if its workspace does not fit: %s",
                  failure_text());
    failure_set("%s", earlier_failure);
}

static status find_or_add(struct call *call, struct table_entry *entry)
{
    if (find(call, entry)) {
        counter_add(COUNTER_HITS);
        return STATUS_OK;
    }
    call->was_cold = true;
    call->era = era;
    counter_add(COUNTER_COLD);
    journal_note(call->problem);
    enum tune_mode mode = call->options->mode;
    if (!call->options->has_mode)
        TRY(settings_mode(&mode));
    TRY(add(call, mode, PLAN_MAIN, entry));
    if (plan_needs_workspace(&entry->plan))
        add_spare(call, mode);
    return STATUS_OK;
}

static status launch(const struct plan *plan, const void *operands,
                     const struct call_options *options)
{
    if (!options->workspace)
        return plan_launch(plan, operands, options->stream);
    return plan_launch_in(plan, operands, options->workspace, options->workspace_bytes,
                          options->stream);
}

/* The table may have forgotten the spare, but its kernel stays loaded. */
static status launch_spare(const struct call *call, const void *operands, size_t lacking_bytes)
{
    struct table_entry spare;
    status outcome = plan_table_find(call->scope.context, call->problem, PLAN_SPARE, &spare)
                         ? STATUS_OK
                         : add(call, TUNE_LOADED, PLAN_SPARE, &spare);
    if (outcome == STATUS_NOT_CACHED)
        return FAIL(outcome,
                    "there is no room for a workspace of %zu bytes, and no kernel that needs none "
                    "was to be had at the first call: run `jitgemm warmup %s`",
                    lacking_bytes, problem_format(call->problem).text);
    TRY(outcome);
    return launch(&spare.plan, operands, call->options);
}

static status launch_or_spare(const struct call *call, const struct plan *plan,
                              const void *operands)
{
    const struct call_options *options = call->options;
    size_t bytes = plan->workspace_bytes;
    struct workspace workspace = {0};
    if (options->workspace && options->workspace_bytes >= bytes)
        workspace.address = options->workspace;
    else if (options->workspace)
        counter_add(COUNTER_FALLBACKS);
    else if (bytes > 0)
        TRY(workspace_take(plan->context, options->stream, bytes, &workspace));
    /* The family is asked last, because it works the answer out anew. */
    if (bytes > 0 && !workspace.address && plan_needs_workspace(plan))
        return launch_spare(call, operands, bytes);
    return workspace_give_back(
        &workspace, plan_launch_in(plan, operands, workspace.address, bytes, options->stream));
}

static status finish(const struct call *call, status outcome)
{
    context_leave(&call->scope);
    if (call->was_cold)
        log_deliver();
    return outcome;
}

status dispatch(const struct problem *problem, const void *operands,
                const struct call_options *options)
{
    struct call call = {.problem = problem, .options = options};
    struct table_entry entry;
    TRY(context_enter(options->stream, &call.scope));
    status outcome = find_or_add(&call, &entry);
    if (outcome == STATUS_OK)
        outcome = launch_or_spare(&call, &entry.plan, operands);
    return finish(&call, outcome);
}

status dispatch_workspace(const struct problem *problem, const struct call_options *options,
                          size_t *bytes)
{
    struct call call = {.problem = problem, .options = options};
    struct table_entry entry;
    TRY(context_enter(options->stream, &call.scope));
    status outcome = find_or_add(&call, &entry);
    if (outcome == STATUS_OK)
        *bytes = entry.plan.workspace_bytes;
    return finish(&call, outcome);
}

void dispatch_dismiss_stand_ins(void)
{
    era++;
}
