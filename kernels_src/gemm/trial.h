/* The arguments of the kernels that make and judge a trial's data. The host and the kernels both
 * read this file. */
#ifndef KERNELS_GEMM_TRIAL_H
#define KERNELS_GEMM_TRIAL_H

enum { TRIAL_SIDE = 16, TRIAL_THREADS = TRIAL_SIDE * TRIAL_SIDE, REFERENCE_TILE = 64 };

/* An element's reference is its value and its bound, as two floats or, beside elements that are
 * wider than 16 bits, two doubles. */
#define REFERENCE_BYTES(element_bytes) ((element_bytes) == 2 ? 8 : 16)

struct trial_matrix {
    const void *data;
    long long extent_stride, k_stride;
};

struct trial_tally {
    double squared_error, squared_reference;
    unsigned long long wrong;
};

struct trial_arguments {
    void *pool; /* every set of operands */
    long long pool_count;

    struct trial_matrix a, b; /* of the first set */
    long long m, n, k, ldc;
    double alpha, beta;

    /* The first set's C with its padding and a guard on each side, and a reference for each of
     * those elements. A reference of all ones in binary means that it must not change. */
    void *span;
    void *references;
    long long span_count, c_offset;

    /* An element may be off by these shares of its value and of (|A| |B|), and by `underflow`. */
    double rounding, summation, underflow;
    struct trial_tally *tally;
};

#endif
