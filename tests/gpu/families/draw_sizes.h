/* Random sizes: ragged, thin, deep, and of several waves. */
#ifndef TESTS_GPU_FAMILIES_DRAW_SIZES_H
#define TESTS_GPU_FAMILIES_DRAW_SIZES_H

#include "support/call.h"
#include "tests/support/random.h"

/* Sets m, n, k and batch, to suit the call's types and epilogue. */
void draw_sizes(struct random *random, struct call *call);

#endif
