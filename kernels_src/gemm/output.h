/* Where a kernel's sums go: the arguments of gemm/epilogue.cuh and gemm/partials.cuh. The host and
 * the kernels both read this file. */
#ifndef KERNELS_GEMM_OUTPUT_H
#define KERNELS_GEMM_OUTPUT_H

enum { INPUT_BIAS, INPUT_RESIDUAL, INPUT_EXTRA, EPILOGUE_INPUTS = INPUT_EXTRA + 4 };
enum { EPILOGUE_SCALARS = 4 };

/* What an input of the epilogue has one element for. */
enum { PER_NOTHING, PER_ELEMENT, PER_ROW, PER_COLUMN, PER_MATRIX };

/* An input as one parameter of a kernel; 0 if it is absent. */
#define INPUT_FORM(per, dtype) ((per) == PER_NOTHING ? 0 : (per) + 8 * (dtype))
#define INPUT_PER(form) ((form) % 8)
#define INPUT_DTYPE(form) ((form) / 8)

/* What an operand has one scale for: a line is a row of A or a column of B. */
#define SCALE_NONE 0
#define SCALE_TENSOR 1
#define SCALE_LINE 2
#define SCALE_1X128 3
#define SCALE_128X128 4
enum { SCALE_BLOCK = 128 };

enum { ACTIVATION_NONE, ACTIVATION_RELU, ACTIVATION_GELU, ACTIVATION_GELU_TANH, ACTIVATION_SILU };

/* In elements. `stride` leads to the batch's next matrix. */
struct gemm_matrix {
    const void *data;
    long long ld, stride;
};

/* Of the sums' type. */
union gemm_real {
    float f32;
    double f64;
};

/* A launch takes longer for each byte of its kernel's parameter. So `output` comes late in every
 * such struct, and a kernel that reads no matrix in its epilogue leaves off the end. */
#ifdef __cplusplus
#define HAS_WHOLE_OUTPUT                                                                           \
    (READS_C || BIAS || RESIDUAL || OWN_EPILOGUE || SCALE_A || SCALE_B || GROUPED)
#else
#define HAS_WHOLE_OUTPUT 1
#endif

/* What every kernel reads comes first, within one line of the constant cache. */
struct gemm_output {
    struct gemm_matrix d;
    long long m, n; /* of the product, before any gating */
    union gemm_real alpha, beta;
    int quads_aligned; /* four elements of a row can be moved as one */
    int skips_own_epilogue;
    struct gemm_matrix c;
    const void *device_alpha, *device_beta;
#if HAS_WHOLE_OUTPUT
    struct gemm_matrix inputs[EPILOGUE_INPUTS];
    union gemm_real scalars[EPILOGUE_SCALARS];
    struct gemm_matrix scales[2]; /* of A and B */
    const int *group_rows;
    long long groups;
    long long scale_steps; /* the blocks of scales along k */
#endif
};

enum {
    COMBINE_QUADS = 32, /* a block of the combining kernel sums this many quads at a time, */
    COMBINE_WARPS = 8,  /* and its warps take the groups in turn */
};

struct combine_arguments {
    const void *partials; /* [matrix][group][row][quad] */
    int groups;
    int quads; /* of one group, over the whole batch */
    struct gemm_output output;
};

/* When the next kernel may start its set-up. The tuner does not try the first: a chain of such
 * kernels piles up on a few SMs. */
enum { TRIGGER_AT_START, TRIGGER_AFTER_WAIT, TRIGGER_AFTER_LOADS };

/* A tile of fp32 sums in shared memory lies as D does, whichever way it was computed. Its pitch
 * lets a warp store its fragments with no bank conflict. */
#define SUMS_ROWS(tile_m, tile_n, swap) ((swap) ? (tile_n) : (tile_m))
#define SUMS_PITCH(tile_m, tile_n, swap) ((swap) ? (tile_m) + 4 : (tile_n) | 8)
#define SUMS_BYTES(tile_m, tile_n, swap)                                                           \
    (4 * SUMS_ROWS(tile_m, tile_n, swap) * SUMS_PITCH(tile_m, tile_n, swap))

#endif
