/* The tiny family's arguments and geometry. The host and the kernel both read this file. */
#ifndef KERNELS_GEMM_TINY_H
#define KERNELS_GEMM_TINY_H

#ifdef __cplusplus
#include "gemm/output.h"
#else
#include "kernels_src/gemm/output.h"
#endif

enum {
    TINY_STEP = 64,  /* of k: one cache line of each row */
    TINY_VECTOR = 8, /* elements in one load; k is a multiple */
    TINY_BARRIER_BYTES = 16,
};

/* The barrier, each warp's sums, and the sums that the cluster's other blocks send. */
#define TINY_INBOX_OFFSET(tile_m, tile_n, swap, warps)                                             \
    (TINY_BARRIER_BYTES + (warps)*SUMS_BYTES(tile_m, tile_n, swap))
#define TINY_SHARED_BYTES(tile_m, tile_n, swap, warps, split)                                      \
    (TINY_INBOX_OFFSET(tile_m, tile_n, swap, warps) + ((split)-1) * 4 * (tile_m) * (tile_n))

/* The rows of both operands run along k. The left one gives the product its rows. */
struct tiny_operand {
    const void *data;
    long long ld;
    int rows;
};

struct tiny_arguments {
    struct tiny_operand left, right;
    int k;
    int part_k; /* for each block of the cluster: a multiple of TINY_STEP */
    int prefetch;
    int trigger;
    struct gemm_output output;
};

#endif
