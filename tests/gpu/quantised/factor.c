#include "factor.h"

#include <math.h>
#include <stdlib.h>

#include "jit/numbers.h"
#include "support/element.h"
#include "support/gpu.h"
#include "tests/support/random.h"

enum { E8M0_BIAS = 127, E4M3_NUMBERS = 0x7f, GAP_END = 256 };

struct source {
    const struct spec *spec;
    bool is_b;
    struct random random;
};

static double draw_integer(struct source *from, int64_t row)
{
    /* Larger sums would seldom fit. */
    if (from->spec->out == JIT_F16)
        return (double)random_between(&from->random, -5, 5);
    if (from->spec->fill == FILL_WHOLE)
        return (double)random_between(&from->random, INT8_MIN, INT8_MAX);
    double inwards = (double)random_between(&from->random, 0, 15);
    return row % 3 ? INT8_MIN + inwards : INT8_MAX - inwards;
}

static uint16_t draw_bits(struct source *from, jit_dtype dtype, int64_t row, int64_t k)
{
    enum fill fill = from->spec->fill;
    if (fill == FILL_EVERY) {
        uint8_t code = (uint8_t)(row + k);
        if (!from->is_b)
            return code_nearest(dtype, row == k);
        return isfinite(code_value(dtype, code)) ? code : 0;
    }
    if (fill == FILL_UNEVEN)
        return code_nearest(dtype, k == 0 ? 256 : k < GAP_END ? 0 : from->is_b ? 0.125 : 1);
    if (dtype == JIT_I8)
        return code_nearest(dtype, draw_integer(from, row));
    return code_nearest(dtype, fill == FILL_WHOLE ? (double)random_between(&from->random, -3, 3)
                                                  : random_normal(&from->random));
}

static uint16_t draw_scale(struct source *from, int64_t row)
{
    const struct spec *spec = from->spec;
    if (spec->fill == FILL_EVERY && spec->b != JIT_INT4)
        return (uint16_t)(row % (spec->b == JIT_NVFP4 ? E4M3_NUMBERS : UINT8_MAX + 1));
    int exponent = (int)random_between(&from->random, -3, 0);
    if (spec->b == JIT_MXFP4)
        return (uint16_t)(E8M0_BIAS + exponent);
    double fraction = spec->fill == FILL_WHOLE ? 1 : 0.5 + fabs(random_normal(&from->random));
    return code_nearest(spec->b == JIT_INT4 ? spec->a : JIT_E4M3, ldexp(fraction, exponent));
}

static double scale_value(const struct spec *spec, uint16_t bits)
{
    if (spec->b == JIT_MXFP4)
        return bits == UINT8_MAX ? NAN : ldexp(1, bits - E8M0_BIAS);
    return code_value(spec->b == JIT_INT4 ? spec->a : JIT_E4M3, bits);
}

/* A kernel may hold the scale in A's type, and take MXFP4's lowest as 0. Where that would show, the
 * codes are 0. */
static bool may_vanish(const struct spec *spec, double scale)
{
    return scale < ldexp(1, spec->a == JIT_F16 ? -24 : -126) &&
           element_round(spec->a, 6 * scale) != 0;
}

double weight_value(const struct spec *spec, unsigned code, unsigned zero_point, uint16_t scale)
{
    return element_round(spec->a,
                         (code_value(spec->b, code) - zero_point) * scale_value(spec, scale));
}

static void fill_weights(struct factor *factor, struct source *from, int64_t rows)
{
    const struct spec *spec = from->spec;
    int64_t group = spec_weights(spec).group;
    int64_t groups = ceil_div(spec->k, group);
    factor->codes = host_allocate(rows * spec->k, 1);
    factor->scales = host_allocate(rows * groups, sizeof *factor->scales);
    factor->zero_points = host_allocate(rows * groups, 1);
    for (int64_t i = 0; i < rows * groups; i++) {
        int64_t row = i / groups;
        factor->scales[i] = draw_scale(from, row);
        if (spec->b == JIT_INT4)
            factor->zero_points[i] = (uint8_t)random_between(&from->random, 0, 15);
        double values[16];
        for (int code = 0; code < COUNT_OF(values); code++)
            values[code] = weight_value(spec, code, factor->zero_points[i], factor->scales[i]);
        int codes = may_vanish(spec, scale_value(spec, factor->scales[i])) ? 1 : COUNT_OF(values);
        for (int64_t k = i % groups * group; k < min64((i % groups + 1) * group, spec->k); k++) {
            uint64_t any =
                spec->fill == FILL_EVERY ? (uint64_t)(row + k) : random_bits(&from->random);
            factor->codes[row * spec->k + k] = (uint8_t)(any % codes);
            *motif_at(&factor->values, row, k) = values[any % codes];
        }
    }
}

struct factor factor_make(const struct spec *spec, enum part part)
{
    struct source from = {spec, part == PART_B, {spec->seed * PARTS + part}};
    struct matrix_shape shape = spec_shape(spec, part);
    int64_t layers = min64(shape_layout(&shape).copies, BATCH_PERIOD);
    int64_t lines = from.is_b ? spec->n : spec->m;
    if (spec->fill != FILL_EVERY)
        lines = min64(lines, from.is_b ? COLUMN_PERIOD : ROW_PERIOD);
    struct factor factor = {motif_make_layers(layers, lines, spec->k)};
    if (is_4_bit(shape.dtype)) {
        fill_weights(&factor, &from, layers * lines);
        return factor;
    }
    factor.bits = host_allocate(layers * lines * spec->k, sizeof *factor.bits);
    for (int64_t row = 0, i = 0; row < layers * lines; row++) {
        for (int64_t k = 0; k < spec->k; k++, i++) {
            factor.bits[i] = draw_bits(&from, shape.dtype, row, k);
            factor.values.values[i] = code_value(shape.dtype, factor.bits[i]);
        }
    }
    return factor;
}

void factor_free(const struct factor *factor)
{
    free(factor->values.values);
    free(factor->bits);
    free(factor->codes);
    free(factor->zero_points);
    free(factor->scales);
}

struct unpacked factor_weights(const struct factor *factor, const struct spec *spec, int64_t copy)
{
    struct unpacked weights = spec_weights(spec);
    int64_t row = factor_row(factor, copy, 0);
    int64_t groups = ceil_div(spec->k, weights.group);
    weights.period = factor->values.rows;
    weights.codes = factor->codes + row * spec->k;
    weights.scales = factor->scales + row * groups;
    weights.zero_points = factor->zero_points + row * groups;
    return weights;
}
