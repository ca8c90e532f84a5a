/* Values on the host that repeat in every direction, to cover a batch of matrices of any size. */
#ifndef TESTS_GPU_SUPPORT_MOTIF_H
#define TESTS_GPU_SUPPORT_MOTIF_H

#include <stdint.h>

/* Primes that divide no tile size and no number of SMs, so that a misplaced row, tile or matrix
 * still shows. */
enum { ROW_PERIOD = 37, COLUMN_PERIOD = 41, BATCH_PERIOD = 5 };

/* Row-major layers, which a batch's matrices take in turn. */
struct motif {
    int64_t layers, rows, columns;
    double *values;
};

/* All zeros. The caller frees `values`. */
struct motif motif_make(int64_t rows, int64_t columns);
struct motif motif_make_layers(int64_t layers, int64_t rows, int64_t columns);
struct motif motif_transpose(const struct motif *motif);

/* The same value everywhere. */
#define MOTIF_OF(value) (&(struct motif){1, 1, 1, &(double){value}})

/* In the first layer, whose rows those of the others follow. */
static inline double *motif_at(const struct motif *motif, int64_t row, int64_t column)
{
    return &motif->values[row * motif->columns + column];
}

/* At any place in a batch. */
static inline double *motif_repeated(const struct motif *motif, int64_t batch, int64_t row,
                                     int64_t column)
{
    return motif_at(motif, batch % motif->layers * motif->rows + row % motif->rows,
                    column % motif->columns);
}

struct dot {
    double sum;
    double magnitude; /* the sum of the terms' absolute values */
};

/* Of one row of each, counting through the layers. */
struct dot motif_dot(const struct motif *a, int64_t a_row, const struct motif *b, int64_t b_row);

#endif
