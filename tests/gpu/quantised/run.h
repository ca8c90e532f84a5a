/* Runs a test's calls for its subject: a family, or the public calls. */
#ifndef TESTS_GPU_QUANTISED_RUN_H
#define TESTS_GPU_QUANTISED_RUN_H

#include "agenda.h"
#include "families/subject.h"

/* An empty docket skips the test on a GPU that the family is not meant for, and fails it on others.
 * The check gets the context. */
void run_docket(const struct docket *docket, const struct family *family, struct context *context,
                task_check *is_right);

typedef void task_adder(struct docket *docket, const struct family *family, const struct spec *spec,
                        const struct target *target);

/* A whole test. A task for the public calls has no variant. */
void run_specs(void **state, const struct spec *specs, int count, task_adder *add,
               task_check *is_right);

#endif
