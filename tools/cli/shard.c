#include "tools/cli/shard.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "jit/digest.h"

struct item {
    int64_t cost;
    struct digest name; /* orders those of one cost */
    int job;
};

/* Roughly the milliseconds of a tuning: a fixed part for compiling and for short races, and some
 * hundreds of calls. It must not depend on the GPU, since each shard may have another. */
static int64_t cost_of(const struct problem *problem)
{
    enum { FIXED_MS = 1000, CALLS = 500 };
    const double flops_per_ms = 400e9;
    const double bytes_per_ms = 2e9;
    const double longest_ms = 1e9;
    double call_ms = fmax(problem->operation->flops(problem) / flops_per_ms,
                          problem->operation->bytes(problem) / bytes_per_ms);
    return FIXED_MS + (int64_t)fmin(CALLS * call_ms, longest_ms);
}

static int dearest_first(const void *left, const void *right)
{
    const struct item *a = left;
    const struct item *b = right;
    return a->cost != b->cost ? (a->cost < b->cost) - (a->cost > b->cost)
                              : strcmp(a->name.hex, b->name.hex);
}

/* Gives each job, dearest first, to the shard that has the least so far. */
static void deal(const struct workload *workload, struct item *items, int64_t *loads, int count,
                 int *shard_of)
{
    for (int i = 0; i < workload->count; i++) {
        const struct problem *problem = &workload->jobs[i].problem;
        struct problem_text text = problem_format(problem);
        items[i] = (struct item){cost_of(problem), digest_of(text.text, strlen(text.text)), i};
    }
    qsort(items, (size_t)workload->count, sizeof *items, dearest_first);
    for (int i = 0; i < workload->count; i++) {
        int lightest = 0;
        for (int shard = 1; shard < count; shard++)
            if (loads[shard] < loads[lightest])
                lightest = shard;
        loads[lightest] += items[i].cost;
        shard_of[items[i].job] = 1 + lightest;
    }
}

status shard_keep(struct workload *workload, int index, int count)
{
    if (count == 0)
        return STATUS_OK;
    struct item *items = calloc((size_t)workload->count, sizeof *items);
    int *shard_of = calloc((size_t)workload->count, sizeof *shard_of);
    int64_t *loads = calloc((size_t)count, sizeof *loads);
    bool allocated = items && shard_of && loads;
    if (allocated) {
        deal(workload, items, loads, count, shard_of);
        int kept = 0;
        for (int i = 0; i < workload->count; i++)
            if (shard_of[i] == index)
                workload->jobs[kept++] = workload->jobs[i];
        workload->count = kept;
    }
    free(items);
    free(shard_of);
    free(loads);
    return allocated ? STATUS_OK : FAIL_MEMORY();
}
