/* A batch's matrices moved so far apart that their offsets do not fit in 32 bits. */
#ifndef TESTS_GPU_SUPPORT_FAR_H
#define TESTS_GPU_SUPPORT_FAR_H

#include "product.h"

struct far {
    struct product *product;
    CUdeviceptr allocation;
    jit_gemm_args args; /* of the product's call, on the moved matrices */
};

/* Moves A, B, D and the residual, which must be stacked and of one type. Strides are 2^30 elements.
 * Skips the test if the GPU has no room. */
struct far far_open(struct product *product);

/* Waits for the stream, moves D back and frees the rest. */
void far_close(const struct far *far, CUstream stream);

#endif
