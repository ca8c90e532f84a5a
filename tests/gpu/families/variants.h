/* Finds and loads the variants of any operation's family, in place of the tuner. */
#ifndef TESTS_GPU_FAMILIES_VARIANTS_H
#define TESTS_GPU_FAMILIES_VARIANTS_H

#include "autotune/plan.h"
#include "support/gpu.h"

/* A test's first line, in place of gpu_require. Gives the library's view of the primary context, in
 * which no stream has a workspace yet. */
struct context *forced_require(void);

/* Fails the test with the library's reason. */
void assert_ok(status outcome);

/* What one family offers, perhaps nothing; the model's favourite first. The problem and the target
 * must outlive the list. */
struct candidates family_candidates(const struct family *family, const struct problem *problem,
                                    const struct target *target);

/* The index of a knob, or -1. */
int family_find_knob(const struct family *family, const char *name);

/* Up to `most` of the family's variants for the problem, compiled: the favourite, then others drawn
 * at random. If it offers none, its default where that is legal. Returns how many. */
int variants_sample(const struct family *family, const struct problem *problem,
                    const struct target *target, int most, struct variant *variants);

/* Each prints the reason for a failure, and what the watchdog was last told. */
bool variant_load(struct context *context, const struct problem *problem,
                  const struct variant *variant, struct plan *plan);
bool was_launched(status outcome);

#endif
