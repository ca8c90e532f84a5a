/* Random addresses, pitches and strides. */
#ifndef TESTS_GPU_FAMILIES_DRAW_PLACEMENT_H
#define TESTS_GPU_FAMILIES_DRAW_PLACEMENT_H

#include "support/call.h"
#include "tests/support/random.h"

/* Places every operand. Both A and B are aligned to 16 bytes, or else at least one is not. */
void draw_placements(struct random *random, bool aligned, struct call *call);

#endif
