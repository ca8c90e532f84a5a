#include "autotune/dispatch.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <xxhash.h>

#include "autotune/planner.h"

enum { CHAINS = 4096 };

struct entry {
    struct plan plan;
    struct entry *next;
};

/* Read with no lock: an entry is whole before it is linked in, and leaves only in jit_release. */
static _Atomic(struct entry *) chains[CHAINS];

static _Atomic(struct entry *) *chain_of(const struct problem *problem)
{
    return &chains[XXH3_64bits(problem->values, sizeof problem->values) % CHAINS];
}

static const struct plan *find(const struct context *context, const struct problem *problem)
{
    const struct entry *entry = atomic_load_explicit(chain_of(problem), memory_order_acquire);
    for (; entry; entry = entry->next)
        if (entry->plan.context == context && problem_equal(&entry->plan.problem, problem))
            return &entry->plan;
    return NULL;
}

/* The context's planning lock is held. */
static status add(struct context *context, const struct problem *problem, CUstream stream,
                  const struct plan **plan)
{
    struct request request = {.stream = stream};
    enum origin origin = ORIGIN_MODEL;
    struct plan made;
    TRY(tune_mode_from_environment(&request.mode));
    TRY(planner_plan(context, problem, &request, &made, &origin));

    struct entry *entry = malloc(sizeof *entry);
    if (!entry)
        return FAIL_MEMORY();
    _Atomic(struct entry *) *chain = chain_of(problem);
    entry->plan = made;
    entry->next = *chain;
    while (!atomic_compare_exchange_weak(chain, &entry->next, entry))
        continue;
    *plan = &entry->plan;
    return STATUS_OK;
}

static status launch_in(struct context *context, const struct problem *problem,
                        const void *operands, CUstream stream)
{
    const struct plan *plan = find(context, problem);
    if (!plan) {
        pthread_mutex_lock(&context->planning);
        plan = find(context, problem);
        status outcome = plan ? STATUS_OK : add(context, problem, stream, &plan);
        pthread_mutex_unlock(&context->planning);
        TRY(outcome);
    }
    return plan_launch(plan, operands, stream);
}

status dispatch(const struct problem *problem, const void *operands, CUstream stream)
{
    struct scope scope;
    TRY(context_enter(stream, &scope));
    status outcome = launch_in(scope.context, problem, operands, stream);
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
                free(entry);
            } else {
                entry->next = kept;
                kept = entry;
            }
        }
        chains[i] = kept;
    }
}
