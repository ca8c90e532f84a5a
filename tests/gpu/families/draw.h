/* Random calls that favour the places where kernels go wrong. */
#ifndef TESTS_GPU_FAMILIES_DRAW_H
#define TESTS_GPU_FAMILIES_DRAW_H

#include "support/call.h"
#include "tests/support/random.h"

/* What sends a kernel down one branch or another. */
struct stratum {
    jit_dtype dtype;
    bool trans_a, trans_b; /* once the call is row-major */
    bool aligned;          /* both A and B, to 16 bytes; otherwise at least one is not */
    bool fused;            /* or with device scalars, or another type of output */
};

/* What one of a kernel's calls is to show. */
struct theme {
    enum data data;
    bool no_product; /* alpha or k is 0 */
    bool no_c;       /* beta is 0 */
};

enum { MOST_THEMES = 10 };

/* A call's type, layout, transposes and epilogue: calls of one model may well run the same code. */
struct call draw_model(struct random *random, const struct stratum *stratum);

/* Those that the model's kernel should meet. The first is of whole numbers. Returns how many. */
int draw_themes(struct random *random, const struct call *model, struct theme *themes);

/* A legal call of the model that changes D. */
struct call draw_call_like(struct random *random, const struct call *model, bool aligned,
                           struct theme theme);

/* Likewise, with the model's sizes and batch too, unless the theme makes k 0. */
struct call draw_call_sized(struct random *random, const struct call *model, bool aligned,
                            struct theme theme);

#endif
