/* Where a 16-bit kernel's sums go. The host and the kernels both read this file. */
#ifndef KERNELS_GEMM_OUTPUT_H
#define KERNELS_GEMM_OUTPUT_H

enum { INPUT_BIAS, INPUT_RESIDUAL, INPUT_EXTRA, EPILOGUE_INPUTS = INPUT_EXTRA + 4 };
enum { EPILOGUE_SCALARS = 4 };

/* What an input of the epilogue has one element for. */
enum { PER_NOTHING, PER_ELEMENT, PER_ROW, PER_COLUMN, PER_MATRIX };

enum { ACTIVATION_NONE, ACTIVATION_RELU, ACTIVATION_GELU, ACTIVATION_GELU_TANH, ACTIVATION_SILU };

/* In elements. `stride` leads to the batch's next matrix. */
struct gemm_matrix {
    const void *data;
    long long ld, stride;
};

struct gemm_output {
    void *c;
    long long ldc;
    int m, n;
    float alpha, beta;
    int reads_c;
    int quads_aligned; /* four elements of a row can be moved as one */
};

/* When the next kernel may start its set-up. */
enum { TRIGGER_AT_START, TRIGGER_AFTER_WAIT, TRIGGER_AFTER_LOADS };

/* A tile of fp32 sums in shared memory lies as C does, whichever way it was computed. Its pitch
 * lets a warp store its fragments with no bank conflict. */
#define SUMS_ROWS(tile_m, tile_n, swap) ((swap) ? (tile_n) : (tile_m))
#define SUMS_PITCH(tile_m, tile_n, swap) ((swap) ? (tile_m) + 4 : (tile_n) | 8)
#define SUMS_BYTES(tile_m, tile_n, swap)                                                           \
    (4 * SUMS_ROWS(tile_m, tile_n, swap) * SUMS_PITCH(tile_m, tile_n, swap))

#endif
