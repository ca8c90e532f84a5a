/* The arguments of quantise/trial.cu's kernels. The host and the kernels both read this file. */
#ifndef KERNELS_QUANTISE_TRIAL_H
#define KERNELS_QUANTISE_TRIAL_H

enum { TRIAL_CODES_8_BIT, TRIAL_CODES_INT4, TRIAL_CODES_NVFP4, TRIAL_CODES_MXFP4 };

/* Its matrices have no gaps, between rows or in the batch. */
struct quantise_trial {
    struct quantise_call call;
    int kind;                              /* TRIAL_CODES_8_BIT and so on */
    int value_type, code_type, scale_type; /* of trial/data.h; `code_type` only for 8 bits */
    int sharing;
    int entry_depth, block_bytes; /* of a packed matrix */

    /* The bits of sizes: above and below 0 for each scale, and then the largest in each matrix. */
    unsigned *ranges;
};

/* `count` sets follow the expected one. */
struct quantise_sets {
    unsigned *expected;
    long long words, count;
    struct trial_tally *tally;
};

#endif
