/* A call that quantises, dequantises or packs. The host and the kernels both read this file. */
#ifndef KERNELS_QUANTISE_CALL_H
#define KERNELS_QUANTISE_CALL_H

#define ACTION_QUANTISE 0
#define ACTION_DEQUANTISE 1
#define ACTION_PACK 2

/* What shares a scale. */
#define SHARE_NOTHING 0 /* there are no scales */
#define SHARE_MATRIX 1
#define SHARE_ROW_PART 2 /* `group` neighbours in a row */
#define SHARE_SQUARE 3   /* `group` by `group` */

/* Of NVFP4. */
#define TENSOR_SCALE_NONE 0
#define TENSOR_SCALE_COMPUTED 1
#define TENSOR_SCALE_GIVEN 2

enum {
    QUANTISE_THREADS = 256,
    QUANTISE_RUN = 16,         /* neighbouring values that a thread quantises together */
    DEQUANTISE_RUN_BYTES = 16, /* of values */
    USUAL_ZERO_POINT = 8,
};

/* In elements, or in bytes for 4-bit codes. `stride` leads to the batch's next matrix. */
struct quantise_matrix {
    void *data;
    long long ld, stride;
};

/* The start of a packed matrix's header, whose other bytes are 0. Callers store it. */
struct packed_header {
    char magic[8];
    unsigned format;
    unsigned dtype, activations; /* jit_dtype */
    unsigned unused;
    long long rows, columns, group;
};

struct quantise_call {
    long long rows, columns, batch;
    long long group;                     /* the columns that share a scale */
    long long scale_rows, scale_columns; /* of one matrix */
    struct quantise_matrix values, codes, scales;
    unsigned char *zero_points;
    float *tensor_scale;
    struct quantise_matrix packed; /* in bytes, with no `ld` */
    struct packed_header header;
};

struct quantise_arguments {
    struct quantise_call call;
    int team_bits; /* 2^this threads compute a scale together */
};

#endif
