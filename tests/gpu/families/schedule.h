/* Chooses what a sweep of one family runs. Compiling is the cost, so each recipe gets several calls
 * and each call several variants. Needs no GPU. */
#ifndef TESTS_GPU_FAMILIES_SCHEDULE_H
#define TESTS_GPU_FAMILIES_SCHEDULE_H

#include "offers.h"

enum { JOB_VARIANTS = 3 };

struct job {
    struct call call;
    int recipe; /* shared by the variants */
    struct variant variants[JOB_VARIANTS];
    int variant_count;
};

struct schedule {
    struct recipe *recipes;
    int recipe_count;
    struct job *jobs;
    int job_count;
};

struct schedule schedule_empty(void);

/* Appends a job with this one variant. */
struct job *schedule_add(struct schedule *schedule, const struct call *call,
                         const struct variant *variant, const struct target *target);

/* Draws that many recipes, and at least one for each type. It goes round the strata that the family
 * takes, preferring traits of calls and values of knobs that have not run yet. If `complete`, it
 * goes on until each stratum has a recipe, and each value that the family offered has a job. */
struct schedule schedule_make(const struct family *family, const struct target *target,
                              uint64_t seed, int recipes, bool complete);

/* Takes the schedule, and returns the part of it whose calls are of one type. */
struct schedule schedule_keep_type(struct schedule schedule, jit_dtype dtype);

void schedule_free(struct schedule *schedule);

#endif
