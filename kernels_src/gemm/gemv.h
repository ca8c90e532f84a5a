/* The gemv family's arguments and geometry. The host and the kernel both read this file. */
#ifndef KERNELS_GEMM_GEMV_H
#define KERNELS_GEMM_GEMV_H

#ifdef __cplusplus
#include "gemm/output.h"
#include "gemm/walk.h"
#else
#include "kernels_src/gemm/output.h"
#include "kernels_src/gemm/walk.h"
#endif

enum { GEMV_THREADS = 256, GEMV_MOST_VECTORS = 4 };

/* A vector's elements follow each other, from an aligned address or from any, or they lie apart. */
enum { VECTORS_ALIGNED, VECTORS_UNALIGNED, VECTORS_APART };

/* In one step a block reads this many of the matrix's rows in memory, and this much of each. */
#define GEMV_ROWS(lanes, unroll) (GEMV_THREADS / (lanes) * (unroll))
#define GEMV_WIDTH(lanes, run) ((lanes) * (run))

struct gemv_arguments {
    struct gemm_matrix matrix;
    const void *vectors;
    long long next_vector, next_k, next_batch; /* in elements of the vectors */
    int extent, count, k;                      /* the matrix's side, and how many vectors */
    struct parts groups;
    unsigned tiles; /* of the whole batch */
    struct divisor matrix_tiles;
    int trigger;
    void *partials; /* NULL unless there are groups */
    struct gemm_output output;
};

#endif
