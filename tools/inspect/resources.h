/* What a variant's main kernel takes of an SM, by ptxas's report and its family's word. */
#ifndef TOOLS_INSPECT_RESOURCES_H
#define TOOLS_INSPECT_RESOURCES_H

#include <jansson.h>

#include "autotune/variant.h"

enum { KERNEL_NAME_SIZE = 256 };

struct resources {
    char kernel[KERNEL_NAME_SIZE];
    int registers, spill_bytes, stack_bytes; /* of a thread */
    int threads;                             /* 0 if the family does not say */
    int shared_bytes;                        /* static and dynamic */
    int barriers;
};

/* If the family does not say which kernel is the main one, it is the one with the most registers.
 */
struct resources resources_of(const struct variant *variant, const struct problem *problem,
                              const struct target *target, const char *log);

struct occupancy {
    int blocks;        /* that an SM holds at once */
    double share;      /* of its warps */
    const char *limit; /* "shared memory", "registers", "warps", "blocks" or "barriers" */
};

/* The threads must be known. */
struct occupancy resources_occupancy(const struct resources *resources,
                                     const struct target *target);

json_t *resources_json(const struct resources *resources, const struct target *target);

#endif
