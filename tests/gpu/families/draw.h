/* Random calls that favour the places where kernels go wrong. */
#ifndef TESTS_GPU_FAMILIES_DRAW_H
#define TESTS_GPU_FAMILIES_DRAW_H

#include "support/product.h"
#include "tests/support/random.h"

/* Any legal call that changes C. */
struct call draw_call(struct random *random);

/* Another, with the same type, layout and transposes: it may well run the same code. */
struct call draw_call_like(struct random *random, const struct call *model);

/* Another with its sizes too, unless k becomes 0. */
struct call draw_call_sized(struct random *random, const struct call *model);

#endif
