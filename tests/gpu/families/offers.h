/* What a GEMM family takes and offers, found by asking it, so that no test need name one. */
#ifndef TESTS_GPU_FAMILIES_OFFERS_H
#define TESTS_GPU_FAMILIES_OFFERS_H

#include "forced.h"

/* Whether it offers a variant for the call, or its default is legal. */
bool family_takes(const struct family *family, const struct call *call,
                  const struct target *target);

/* Whether it takes some call of this type. */
bool family_takes_type(const struct family *family, jit_dtype dtype, const struct target *target);

/* The call if the family takes it; otherwise perhaps in f32, or with fewer rows. */
struct call family_adapt(const struct family *family, struct call call,
                         const struct target *target);

/* Skips the test on a GPU that the family is not meant for, and fails it on others. */
void family_was_not_run(const struct family *family, const struct target *target);

/* The index of a knob that the family must have. */
int family_knob(const struct family *family, const char *name);

/* From its text form. Skips the test on a GPU that the family is not meant for. */
struct variant variant_from(const char *text, const struct target *target);

/* Gives the variant as many groups as are legal, up to `most`. False unless that is at least 2. */
bool variant_set_groups(struct variant *variant, const struct problem *problem,
                        const struct target *target, int most);

#endif
