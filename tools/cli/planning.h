/* From the flags to a GPU and a plan, as every verb needs them. */
#ifndef TOOLS_CLI_PLANNING_H
#define TOOLS_CLI_PLANNING_H

#include "autotune/planner.h"
#include "tools/cli/options.h"
#include "tools/cli/workload.h"

struct planning {
    struct request request;
    const char *variant;     /* forced by --variant; else NULL */
    bool for_profiler;       /* --once: no race, and code with line information */
    struct context *context; /* current for the rest of the process; NULL with --arch */
    struct target target;
};

/* A plan and what it cost. */
struct planned {
    struct plan plan;
    const char *origin;
    double seconds;
    long compiled;
    bool compiler_loaded;
};

/* Checks --tune and --variant against the workload, then opens the GPU unless --arch was given.
 * `advice` is added to the message if there is no GPU. */
status planning_open(const struct options *options, const struct workload *workload,
                     const char *advice, struct planning *planning);
extern const char planning_advise_arch[], planning_advise_gpu[];

/* Before planning_open, in a verb that will call planning_plan: tunes users' kernels as
 * tools/cli/tune_guard.h does. `exact` is as in struct request. */
status planning_guard(const struct options *options, const struct workload *workload, bool exact);

status planning_plan(const struct planning *planning, const struct problem *problem,
                     struct planned *planned);

/* --tune, else JITGEMM_TUNE. */
status planning_mode(const struct options *options, enum tune_mode *mode);

const char *planning_origin_name(enum origin origin);
extern const char planning_forced[]; /* the origin of a --variant */

/* The architecture that stands in place of the GPU's own, or NULL. */
const char *planning_runs_as(const struct target *target);
const char *planning_why_runs_as(void);

/* The GPU's name for a heading, with that architecture if there is one. */
struct gpu_title {
    char text[GPU_NAME_SIZE + ARCH_NAME_SIZE + sizeof " as "];
};
struct gpu_title planning_gpu_title(const struct target *target);

#endif
