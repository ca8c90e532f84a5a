/* Attention in fp64 on the host, and how far from it a sound kernel may be. */
#ifndef TESTS_GPU_ATTENTION_TRUTH_H
#define TESTS_GPU_ATTENTION_TRUTH_H

#include "image.h"

/* Roughly the multiply-adds that the reference does in a tenth of a second. */
#define TRUTH_BUDGET 1e8

struct true_row {
    struct position at;
    /* NULL if the row was left out to save time: it need then only be finite. Otherwise dim values,
     * and then the most that each may be off. */
    double *values;
    double norm_limit; /* of the row's error */
    double lse, lse_limit;
};

/* Has every row that the call writes. */
struct truth {
    struct true_row *rows;
    int64_t count;
};

/* In the units of TRUTH_BUDGET. Beyond that, a share of the rows is computed, drawn at random. */
double truth_work(const struct spec *spec);

struct truth truth_of(const struct image *image);
void truth_free(const struct truth *truth);

#endif
