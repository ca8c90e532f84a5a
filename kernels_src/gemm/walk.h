/* The order in which blocks take a product's tiles. The host and the kernels both read this file.
 */
#ifndef KERNELS_GEMM_WALK_H
#define KERNELS_GEMM_WALK_H

/* For n below 2^31, n / value is ((n * magic >> 32) + n) >> shift. A true division takes a few
 * hundred cycles, which a short kernel would feel. */
struct divisor {
    unsigned value, magic, shift;
};

/* A "unit" is a tile, or a cluster's tiles. Units are walked in bands: across the band first and
 * then along it, with every other band backwards, so that blocks at work together share operands
 * in the L2. A batch's matrices follow each other. */
struct walk {
    int band_is_rows; /* a band is some rows of units; otherwise some columns */
    int along;        /* a band's length in units */
    int whole_bands;  /* a narrower one may follow */
    struct divisor band_units, width, last_width, matrix_units;
};

/* Steps of k in nearly equal parts. */
struct parts {
    int steps;  /* in each */
    int longer; /* this many take one more */
};

#endif
