/* A batch of matrices on the GPU, with poison around them and between their rows. */
#ifndef TESTS_GPU_SUPPORT_MATRIX_H
#define TESTS_GPU_SUPPORT_MATRIX_H

#include "element.h"
#include "gpu.h"
#include "motif.h"
#include "shape.h"

struct matrix {
    struct matrix_shape shape;
    struct layout layout;
    CUdeviceptr allocation;
    size_t size;
    unsigned char *image; /* what matrix_reset puts into the allocation */
    unsigned char *seen;  /* what matrix_fetch last found there */
};

/* The elements are poison too if `values` is NULL. */
void matrix_open(struct matrix *matrix, const struct matrix_shape *shape,
                 const struct motif *values);
void matrix_close(struct matrix *matrix);
void matrix_reset(const struct matrix *matrix);

/* Gives it other values, as matrix_open would. */
void matrix_fill(struct matrix *matrix, const struct motif *values);

/* The device address of an element of the first matrix. */
void *matrix_at(const struct matrix *matrix, int64_t row, int64_t column);

/* For these and the checks, the caller has waited for the matrix's writers. */
void matrix_fetch(struct matrix *matrix);
double matrix_seen(const struct matrix *matrix, int64_t row, int64_t column);

/* The checks print what is wrong under the name given to gpu_watch, at [batch][line][place]: as
 * the elements lie in memory, which is how the kernels see them. */

/* Fetches. Every element is within its tolerance, and nothing else was written. The tolerances
 * are of the same size as the values, or NULL. An infinite one asks for an infinity or NaN. */
bool matrix_holds(struct matrix *matrix, const struct motif *expected,
                  const struct motif *tolerance);

/* The bits are those that were last fetched. */
bool matrix_repeats(const struct matrix *matrix);

/* The bits are those of matrix_reset. */
bool matrix_is_untouched(const struct matrix *matrix);

#endif
