/* Tunes users' kernels in a child process, so that a variant that crashes or hangs costs only
 * itself: see autotune/watch.h. */
#ifndef TOOLS_CLI_TUNE_GUARD_H
#define TOOLS_CLI_TUNE_GUARD_H

#include <jansson.h>

#include "autotune/planner.h"
#include "tools/cli/workload.h"

/* Plans each problem of a custom operation, and keeps what came of it. This process must not have
 * used CUDA or started a thread. `patience` is in seconds, and 0 for the usual. */
status guard_tune(const struct workload *workload, const struct request *request, double patience);

struct guarded {
    status outcome;
    const char *failure;
    enum origin origin;
    double seconds;
    long compiled;
    int legal;            /* variants, counted up to LARGEST_BUDGET */
    const json_t *record; /* the problem's own; else NULL */
};

/* False for a problem that guard_tune has not met. What it gives lasts as long as the process. */
bool guard_find(const struct problem *problem, struct guarded *guarded);

#endif
