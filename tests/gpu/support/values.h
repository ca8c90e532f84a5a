/* The numbers in a call's operands, drawn from its seed. */
#ifndef TESTS_GPU_SUPPORT_VALUES_H
#define TESTS_GPU_SUPPORT_VALUES_H

#include "call.h"
#include "motif.h"

/* A motif for each role that the call has. Those of A and B have all of k along their rows, so
 * B's is transposed. There is always one for C, and none for D. */
struct values {
    struct motif of[ROLES];
};

struct values values_draw(const struct call *call);
void values_free(const struct values *values);

/* Zeros, for one period of a matrix of this shape. */
struct motif values_period(const struct matrix_shape *shape);

#endif
