/* The arguments of the kernels that make and judge a trial's data. The host and the kernels both
 * read this file. */
#ifndef KERNELS_GEMM_TRIAL_H
#define KERNELS_GEMM_TRIAL_H

#ifdef __cplusplus
#include "trial/data.h"
#else
#include "kernels_src/trial/data.h"
#endif

enum { TRIAL_SIDE = 16, REFERENCE_TILE = 64 };

enum { TRIAL_IDENTITY, TRIAL_RELU, TRIAL_GELU, TRIAL_GELU_TANH, TRIAL_SILU };

/* An element's reference is its value and its bound, as two floats or, beside elements that are
 * wider than 16 bits, two doubles. */
#define REFERENCE_BYTES(element_bytes) ((element_bytes) == 2 ? 8 : 16)

/* One operand's part of a set, with its padding and a guard on each side. Each element starts as a
 * function of its place in the pool. */
struct trial_span {
    char *pool;
    long long offset; /* in bytes */
    long long count;
    int type;
    int has_scales;
};

struct trial_fill {
    struct trial_span span; /* of the first set */
    long long set_count, set_bytes;
};

/* Strides are in elements, and 0 along a side that a vector lacks. With no data it is all zeros. */
struct trial_matrix {
    const void *data;
    long long batch_stride, row_stride, column_stride;
    int type;
};

enum { TRIAL_UNPACKED, TRIAL_INT4, TRIAL_NVFP4, TRIAL_MXFP4 };

/* A or B, with k along its rows. */
struct trial_operand {
    /* If packed, this leads in bytes from block to block, and has A's type. */
    struct trial_matrix values;
    struct trial_matrix scales; /* each serves 128 of k, and 2^line_bits rows */
    int line_bits;
    int packing;
    int group_bits; /* 2^group_bits of k share a packed scale */
};

struct trial_weights {
    struct trial_operand b; /* of the first set */
    long long n, k, copies;
    long long set_count, set_bytes;
};

/* Rows of one matrix or group, of which the reference's tiles take the first REFERENCE_TILE. */
struct trial_band {
    long long batch, first_row, end_row;
};

/* An element may be off by shares of some magnitudes, and by `underflow`. */
struct trial_bounds {
    double summation;  /* of |alpha| |A| |B| + |beta C| + |bias| */
    double activation; /* of its argument */
    double operation;  /* of the result of a gate's product, or of adding the residual */
    double rounding;   /* of D */
    double underflow;
};

/* All of the first set. */
struct trial_arguments {
    struct trial_operand a, b;
    struct trial_matrix c, bias, residual;
    struct trial_matrix d;
    long long m, n, k;
    const struct trial_band *bands; /* of a grouped product */
    double alpha, beta;
    int activation, gated;
    struct trial_bounds bounds;

    /* Around D, with a reference for each element. A reference of all ones in binary means that the
     * element must not change. */
    struct trial_span span;
    void *references;
    int poisons; /* D is not also read as C */

    void *scalars; /* gets alpha and beta in the sums' type, for calls that read them there */
    struct trial_tally *tally;
};

#endif
