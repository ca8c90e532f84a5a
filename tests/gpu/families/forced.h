/* Runs a test's product through a chosen variant instead of the tuner's. */
#ifndef TESTS_GPU_FAMILIES_FORCED_H
#define TESTS_GPU_FAMILIES_FORCED_H

#include "host/gemm/gemm.h"
#include "support/product.h"

struct forced_case {
    struct call call;
    struct variant variant;
};

/* A test's first line, in place of gpu_require. Gives the library's view of the primary context, in
 * which no stream has a workspace yet. */
struct context *forced_require(void);

/* The call must leave something to compute. */
struct problem problem_of(const struct call *call);
struct gemm_operands operands_of(const struct product *product);

/* What one family offers, perhaps nothing; the model's favourite first. The problem and the target
 * must outlive the list. */
struct candidates family_candidates(const struct family *family, const struct problem *problem,
                                    const struct target *target);

/* Skips the test on a GPU that the family may not be meant for, and fails it on others. */
void family_was_not_run(const struct family *family, const struct target *target);

/* The index of a knob that the family must have. */
int family_knob(const struct family *family, const char *name);

/* From its text form. Skips the test on a GPU that the family may not be meant for. */
struct variant variant_from(const char *text, const struct target *target);

/* Up to `most` of the family's variants for the problem, compiled: the favourite, then others drawn
 * at random. If it offers none, its default where that is legal. Returns how many. */
int variants_sample(const struct family *family, const struct problem *problem,
                    const struct target *target, int most, struct variant *variants);

/* Fails the test with the library's reason. */
void assert_ok(status outcome);

/* Names both to the watchdog and loads the variant. Prints the reason if that fails. */
bool force(struct context *context, const struct call *call, const struct variant *variant,
           struct plan *plan);

/* Prints the reason if the launch fails. */
bool forced_queue(const struct plan *plan, const struct product *product, CUstream stream);

/* Resets C, runs the variant and checks; then again, for the same bits. */
bool forced_is_right(struct context *context, const struct variant *variant,
                     struct product *product, CUstream stream);

#endif
