/* The arguments and geometry of gemm/repack.cuh. The host and the kernels both read this file. */
#ifndef KERNELS_GEMM_REPACK_H
#define KERNELS_GEMM_REPACK_H

#ifdef __cplusplus
#include "gemm/output.h"
#include "gemm/walk.h"
#else
#include "kernels_src/gemm/output.h"
#include "kernels_src/gemm/walk.h"
#endif

/* Bits of what is done to an operand. The last two are for 4-byte elements. */
enum { REPACK_COPY = 1, REPACK_TURN = 2, REPACK_SPLIT = 4 };

enum {
    REPACK_THREADS = 256,
    REPACK_PIECES = 4 * REPACK_THREADS, /* of 16 bytes, in a task that does not turn */
    SPLIT_RUN = 32,        /* split, this many high parts come before their low parts */
    TURN_ROWS = SPLIT_RUN, /* a task that turns takes this many of the source's rows, */
    TURN_COLUMNS = 128,    /* and this much of each */
};

struct repack_operand {
    struct gemm_matrix from, to;
    int rows, columns; /* of the source */
    unsigned tasks;    /* of the whole batch */
    /* A task that turns is one of a grid, and other tasks count the pieces in the same way. */
    struct divisor in_row, in_matrix;
    unsigned pieces; /* of the whole batch */
};

struct repack_arguments {
    struct repack_operand left, right;
};

#endif
