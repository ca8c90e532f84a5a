#include "autotune/dispatch.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <xxhash.h>

#include "jit/workspace.h"

enum { CHAINS = 4096 };

/* What runs when there is no room for a workspace that the plan needs. */
struct spare {
    struct plan plan;
    status outcome; /* of making it: a failure matters only once it is wanted */
    char failure[FAILURE_TEXT_SIZE];
};

struct entry {
    struct plan plan;
    struct spare *spare; /* NULL if the plan needs no workspace */
    struct entry *next;
};

/* Read with no lock: an entry is whole before it is linked in, and leaves only in jit_release. */
static _Atomic(struct entry *) chains[CHAINS];

static _Atomic(struct entry *) *chain_of(const struct problem *problem)
{
    return &chains[XXH3_64bits(problem->values, sizeof problem->values) % CHAINS];
}

static const struct entry *find(const struct context *context, const struct problem *problem)
{
    const struct entry *entry = atomic_load_explicit(chain_of(problem), memory_order_acquire);
    while (entry &&
           !(entry->plan.context == context && problem_equal(&entry->plan.problem, problem)))
        entry = entry->next;
    return entry;
}

static void free_entry(struct entry *entry)
{
    free(entry->spare);
    free(entry);
}

static status make_plans(struct context *context, const struct problem *problem,
                         const struct call_options *options, struct entry *entry)
{
    struct request request = {.mode = options->mode, .stream = options->stream};
    enum origin origin = ORIGIN_MODEL;
    if (!options->has_mode)
        TRY(tune_mode_from_environment(&request.mode));
    TRY(planner_plan(context, problem, &request, &entry->plan, &origin));
    if (!plan_needs_workspace(&entry->plan))
        return STATUS_OK;

    struct spare *spare = entry->spare = malloc(sizeof *spare);
    if (!spare)
        return FAIL_MEMORY();
    char earlier_failure[FAILURE_TEXT_SIZE];
    failure_save(earlier_failure);
    spare->outcome = planner_spare(&entry->plan, request.mode, &spare->plan);
    failure_save(spare->failure);
    failure_set("%s", earlier_failure);
    return STATUS_OK;
}

/* The context's planning lock is held. */
static status add(struct context *context, const struct problem *problem,
                  const struct call_options *options, const struct entry **added)
{
    struct entry *entry = calloc(1, sizeof *entry);
    if (!entry)
        return FAIL_MEMORY();
    status outcome = make_plans(context, problem, options, entry);
    if (outcome != STATUS_OK) {
        free_entry(entry);
        return outcome;
    }
    _Atomic(struct entry *) *chain = chain_of(problem);
    entry->next = *chain;
    while (!atomic_compare_exchange_weak(chain, &entry->next, entry))
        continue;
    *added = entry;
    return STATUS_OK;
}

static status find_or_add(struct context *context, const struct problem *problem,
                          const struct call_options *options, const struct entry **entry)
{
    *entry = find(context, problem);
    if (*entry)
        return STATUS_OK;
    pthread_mutex_lock(&context->planning);
    *entry = find(context, problem);
    status outcome = *entry ? STATUS_OK : add(context, problem, options, entry);
    pthread_mutex_unlock(&context->planning);
    return outcome;
}

static status launch(const struct plan *plan, const void *operands,
                     const struct call_options *options)
{
    if (!options->workspace)
        return plan_launch(plan, operands, options->stream);
    return plan_launch_in(plan, operands, options->workspace, options->workspace_bytes,
                          options->stream);
}

static status launch_or_spare(const struct entry *entry, const void *operands,
                              const struct call_options *options)
{
    const struct plan *plan = &entry->plan;
    const struct spare *spare = entry->spare;
    size_t bytes = plan->workspace_bytes;
    if (!spare || bytes == 0 || (options->workspace && options->workspace_bytes >= bytes))
        return launch(plan, operands, options);

    struct workspace workspace = {0};
    if (!options->workspace)
        TRY(workspace_take(plan->context, options->stream, bytes, &workspace));
    if (workspace.address)
        return workspace_give_back(
            &workspace, plan_launch_in(plan, operands, workspace.address, bytes, options->stream));
    if (spare->outcome != STATUS_OK)
        return FAIL(
            spare->outcome,
            "there is no room for a workspace of %zu bytes, and no kernel that needs none: %s",
            bytes, spare->failure);
    return launch(&spare->plan, operands, options);
}

status dispatch(const struct problem *problem, const void *operands,
                const struct call_options *options)
{
    struct scope scope;
    const struct entry *entry = NULL;
    TRY(context_enter(options->stream, &scope));
    status outcome = find_or_add(scope.context, problem, options, &entry);
    if (outcome == STATUS_OK)
        outcome = launch_or_spare(entry, operands, options);
    context_leave(&scope);
    return outcome;
}

status dispatch_workspace(const struct problem *problem, const struct call_options *options,
                          size_t *bytes)
{
    struct scope scope;
    const struct entry *entry = NULL;
    TRY(context_enter(options->stream, &scope));
    status outcome = find_or_add(scope.context, problem, options, &entry);
    if (outcome == STATUS_OK)
        *bytes = entry->plan.workspace_bytes;
    context_leave(&scope);
    return outcome;
}

void dispatch_release(const struct context *context)
{
    for (int i = 0; i < CHAINS; i++) {
        struct entry *kept = NULL;
        for (struct entry *entry = chains[i], *next; entry; entry = next) {
            next = entry->next;
            if (entry->plan.context == context) {
                free_entry(entry);
            } else {
                entry->next = kept;
                kept = entry;
            }
        }
        chains[i] = kept;
    }
}
