/* A matrix on the GPU, with poison around it and between its rows. */
#ifndef TESTS_GPU_SUPPORT_MATRIX_H
#define TESTS_GPU_SUPPORT_MATRIX_H

#include "element.h"
#include "gpu.h"

/* Row-major values that repeat in both directions to cover a matrix of any size. */
struct motif {
    int64_t rows, columns;
    double *values;
};

/* All zeros. The caller frees `values`. */
struct motif motif_make(int64_t rows, int64_t columns);

static inline double *motif_at(const struct motif *motif, int64_t row, int64_t column)
{
    return &motif->values[row * motif->columns + column];
}

struct dot {
    double sum;
    double magnitude; /* the sum of the terms' absolute values */
};

/* Of one row of each. */
struct dot motif_dot(const struct motif *a, int64_t a_row, const struct motif *b, int64_t b_row);

/* In elements. */
struct placement {
    int64_t padding; /* the leading dimension beyond the least */
    int64_t offset;  /* from an address aligned to 256 bytes */
};

struct matrix_shape {
    jit_dtype dtype;
    int64_t rows, columns;
    bool by_columns;
    struct placement placement;
};

int64_t matrix_leading_dimension(const struct matrix_shape *shape);

struct matrix {
    struct matrix_shape shape;
    CUdeviceptr allocation;
    size_t size;
    unsigned char *image; /* what matrix_reset puts into the allocation */
    unsigned char *seen;  /* what the last check found there */
};

/* The elements are poison too if `values` is NULL. */
void matrix_open(struct matrix *matrix, const struct matrix_shape *shape,
                 const struct motif *values);
void matrix_close(struct matrix *matrix);
void matrix_reset(const struct matrix *matrix);

/* The device address of an element. */
void *matrix_at(const struct matrix *matrix, int64_t row, int64_t column);

/* The checks print what is wrong under the name given to gpu_watch. The caller has waited for the
 * matrix's writers. */

/* Every element is within its tolerance (NULL for none), and nothing else was written. */
bool matrix_holds(struct matrix *matrix, const struct motif *expected,
                  const struct motif *tolerance);

/* The bits are those that the last matrix_holds saw. */
bool matrix_repeats(const struct matrix *matrix);

/* The bits are those of matrix_reset. */
bool matrix_is_untouched(const struct matrix *matrix);

#endif
