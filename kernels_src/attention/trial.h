/* The arguments of the kernels that make and judge a trial's data. The host and the kernels both
 * read this file. */
#ifndef KERNELS_ATTENTION_TRIAL_H
#define KERNELS_ATTENTION_TRIAL_H

#ifdef __cplusplus
#include "attention/call.h"
#include "trial/data.h"
#else
#include "kernels_src/attention/call.h"
#include "kernels_src/trial/data.h"
#endif

/* Every byte of a set starts as this, which makes a NaN of each type. */
enum { TRIAL_POISON = 0xff, TRIAL_WIDEST = 1024 };

/* All that it takes to find a tensor's rows. A trial's lengths have counts whenever they have
 * starts. */
struct trial_rows {
    struct attention_tensor tensor;
    struct attention_lengths lengths;
    const int *pages;
    int pages_stride, page_rows;
    int batch, heads, longest, columns;
    int type;
};

/* The same rows in `set_count` sets. */
struct trial_rows_fill {
    struct trial_rows rows;
    long long set_count, set_bytes;
    long long seed;
};

/* Lines of `pitch` elements, from which the rows of a mask are taken. */
struct trial_mask_fill {
    char *data;
    long long count, pitch;
    long long set_count, set_bytes;
    int type;
};

/* One side's lengths, for the checked call and for the timed ones. */
struct trial_lengths {
    int *uneven_counts, *uneven_starts, *full_counts, *full_starts;
    int batch, longest, of_keys;
};

struct trial_pages {
    int *pages;
    long long count;
    long long step; /* from one entry's page to the next's; it shares no factor with the count */
};

struct attention_tally {
    struct trial_tally compared;
    unsigned long long elements; /* that were compared */
    unsigned long long strays;   /* written where there is no output */
};

/* All of the checked set. */
struct attention_trial {
    struct trial_rows q, k, v, mask, out, lse;
    int causal, top_left, window, ahead;
    double scale, softcap;

    /* Relative errors: of a key's weight, what each key adds to that, and of rounding the output.
     */
    double weight_error, error_per_key, rounding;

    /* Each compared row has a value and a bound, as floats, for its elements and then its lse. */
    int samples;
    float *references;

    /* The output and the lse, with their guards. */
    void *written;
    long long written_bytes;
    struct attention_tally *tally;
};

#endif
