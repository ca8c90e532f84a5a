/* A quantised or grouped product as a test describes it, and its memory: one block, with a guard
 * around each part and D last. */
#ifndef TESTS_GPU_QUANTISED_SPEC_H
#define TESTS_GPU_QUANTISED_SPEC_H

#include "codes.h"
#include "support/packer.h"
#include "support/shape.h"

enum { SCALE_DEPTH = 128 }; /* also the lines in a block of scales */

enum scaling { UNSCALED, BY_TENSOR, BY_LINE, BY_1X128, BY_128X128 };

enum fill {
    FILL_WHOLE,  /* whole numbers, and powers of two as scales: every sum is exact */
    FILL_NORMAL, /* but for INT8, values near both ends, and of one sign in a line */
    FILL_EVERY,  /* A is the identity, and B has every code, with every scale byte of FP4 */
    FILL_UNEVEN, /* a product of 65536, a gap, and then products of 1/8 */
};

/* Of a grouped product's rows. */
enum division {
    DIVIDE_EVENLY,   /* each row goes to a group at random */
    DIVIDE_UNEVENLY, /* most groups are empty */
    DIVIDE_SHORT,    /* the sum is below m */
    DIVIDE_AT_EDGES, /* counts are within 1 of a tile's */
    DIVIDE_WILDLY,   /* some counts are negative, and the sum is above m */
    DIVIDE_NONE,     /* all are 0 */
    DIVISIONS
};

enum part {
    PART_COUNTS,
    PART_A,
    PART_B,
    PART_SCALE_A,
    PART_SCALE_B,
    PART_BIAS,
    PART_RESIDUAL,
    PART_C, /* only if it is apart from D */
    PART_D,
    PARTS
};

struct addend {
    jit_dtype dtype; /* 0 if there is none */
    jit_per per;
};

/* Always in row-major terms. Zero is a default for each member from `beta` on. */
struct spec {
    jit_dtype a, b, out;
    int64_t m, n, k, batch;
    double alpha, beta;
    enum scaling scales[2];
    int64_t pack_group;
    bool fast_sums, grouped;
    bool b_across;     /* its rows in memory run across k: trans nn */
    bool column_major; /* the call is given as that of the transposes, on the same memory */
    bool c_apart, gated;
    jit_activation activation;
    struct addend bias, residual;
    int max_sms;
    struct placement placements[PARTS];
    enum fill fill;
    enum division division;
    uint64_t seed;
};

/* One product with alpha 1, on whole numbers. */
struct spec spec_of(jit_dtype a, jit_dtype b, jit_dtype out, int64_t m, int64_t n, int64_t k);

/* The same with `batch` groups. */
struct spec spec_grouped(struct spec spec, int64_t batch);

/* Without its arrays. */
struct unpacked spec_weights(const struct spec *spec);

/* Its dtype is 0 if the call has no such part. A packed B is one line of bytes. */
struct matrix_shape spec_shape(const struct spec *spec, enum part part);

struct region {
    jit_dtype dtype;
    struct layout layout;
    size_t start; /* of its first element, in the block */
};

struct arena {
    struct region regions[PARTS];
    size_t output, bytes; /* where the guard before D begins, and the one after it ends */
};

struct arena spec_arena(const struct spec *spec);

struct request {
    jit_gemm_args args;
    const int32_t *counts; /* NULL unless it is grouped */
};

/* The call for a block at this address, which is aligned to 256 bytes and is not touched. */
struct request spec_request(const struct spec *spec, uintptr_t address);

#endif
