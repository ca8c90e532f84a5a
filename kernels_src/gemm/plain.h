/* The plain family's arguments and geometry. The host and the kernel both read this file. */
#ifndef KERNELS_GEMM_PLAIN_H
#define KERNELS_GEMM_PLAIN_H

#ifdef __cplusplus
#include "gemm/output.h"
#else
#include "kernels_src/gemm/output.h"
#endif

enum { PLAIN_SIDE = 16, PLAIN_THREADS = PLAIN_SIDE * PLAIN_SIDE };

struct plain_arguments {
    struct gemm_matrix a, b;
    long long k, batch;
    int packed_group; /* the k that share a scale of 4-bit weights */
    struct gemm_output output;
};

#endif
