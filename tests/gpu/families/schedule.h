/* Chooses what a sweep of one family runs. Compiling is the cost, so each recipe gets several calls
 * and each call several variants. Needs no GPU. */
#ifndef TESTS_GPU_FAMILIES_SCHEDULE_H
#define TESTS_GPU_FAMILIES_SCHEDULE_H

#include "forced.h"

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

/* Draws up to `recipes` recipes, preferring values of knobs that have not run yet. If `complete`,
 * goes on until every value that the family offered for any of the drawn calls has a job. */
struct schedule schedule_make(const struct family *family, const struct target *target,
                              uint64_t seed, int recipes, bool complete);
void schedule_free(struct schedule *schedule);

#endif
