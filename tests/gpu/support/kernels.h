/* Kernels that compute nothing: they stand for the rest of a program. */
#ifndef TESTS_GPU_SUPPORT_KERNELS_H
#define TESTS_GPU_SUPPORT_KERNELS_H

#include "gpu.h"

enum { KERNELS_WIDE_BYTES = 512 };

struct kernels {
    CUfunction empty;
    CUfunction wide; /* empty, with one parameter of KERNELS_WIDE_BYTES */
    CUfunction spin;
};

/* In the primary context, which must be current. The first call loads them, and so may wait. */
const struct kernels *kernels_load(void);

/* Keeps the stream busy, and leaves no shared memory for other kernels on that many SMs. */
void kernels_hold(CUstream stream, int sm_count, int milliseconds);

#endif
