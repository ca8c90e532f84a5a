/* The problems that a command line names, directly or in shape files. */
#ifndef TOOLS_CLI_WORKLOAD_H
#define TOOLS_CLI_WORKLOAD_H

#include "host/shapes/shapes.h"
#include "tools/cli/options.h"

enum { GROUP_SIZE = SHAPES_GROUP_SIZE };

struct job {
    struct problem problem;
    char group[GROUP_SIZE]; /* printable UTF-8; empty for none */
};

struct workload {
    struct job *jobs;
    int count, capacity;
};

/* Reads and validates every argument, with --dtype, --trans and --group applied, and hands the
 * jobs to `work`. There is at least one. */
status workload_with(const struct options *options,
                     status (*work)(const struct options *options, struct workload *workload));

/* Keeps the first job of each problem. */
status workload_drop_repeats(struct workload *workload);

#endif
