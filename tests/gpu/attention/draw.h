/* Random calls of attention that favour the places where kernels go wrong. */
#ifndef TESTS_GPU_ATTENTION_DRAW_H
#define TESTS_GPU_ATTENTION_DRAW_H

#include "spec.h"
#include "tests/support/random.h"

/* What kernels have compiled in: calls of one model may well run the same code. */
struct model {
    struct spec spec; /* the group is its `heads` */
    bool unaligned;
};

struct model draw_features(struct random *random, jit_dtype dtype);

/* A legal call of the model, with its group or any. Its sizes keep the reference quick. */
struct spec draw_spec(struct random *random, const struct model *model, bool same_group,
                      enum scores scores);

#endif
