/* The contents of A or B. Lines and matrices repeat with the periods of a motif, so that each
 * element of a large D is checked for the price of a small reference. */
#ifndef TESTS_GPU_QUANTISED_FACTOR_H
#define TESTS_GPU_QUANTISED_FACTOR_H

#include "spec.h"
#include "support/motif.h"

struct factor {
    struct motif values; /* with k along the rows; weights have their scale, and are rounded */
    uint16_t *bits;      /* of each value, unless they are 4-bit */
    uint8_t *codes, *zero_points;
    uint16_t *scales;
};

struct factor factor_make(const struct spec *spec, enum part part);
void factor_free(const struct factor *factor);

/* The row of `values` for a line of one of the batch's matrices. */
static inline int64_t factor_row(const struct factor *factor, int64_t copy, int64_t line)
{
    return copy % factor->values.layers * factor->values.rows + line % factor->values.rows;
}

/* Rounded to A's type. `scale` is the scale's bits, and only INT4 has a zero point. */
double weight_value(const struct spec *spec, unsigned code, unsigned zero_point, uint16_t scale);

struct unpacked factor_weights(const struct factor *factor, const struct spec *spec, int64_t copy);

#endif
