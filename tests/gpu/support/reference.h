/* What D must hold after a call, from fp64 arithmetic on the host. */
#ifndef TESTS_GPU_SUPPORT_REFERENCE_H
#define TESTS_GPU_SUPPORT_REFERENCE_H

#include "values.h"

/* One period of D, as matrix_holds takes it. */
struct reference {
    struct motif expected, tolerance;
};

struct reference reference_compute(const struct call *call, const struct values *values);
void reference_free(const struct reference *reference);

#endif
