#include "values.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "tests/support/random.h"

enum { LARGEST_WHOLE = 3, LARGEST_LONG = 4095, INFINITE_ROW_SPACING = 7 };

static int64_t period_within(int64_t size, int64_t period)
{
    return size > 0 && size < period ? size : period;
}

static int64_t count_layers(const struct matrix_shape *shape)
{
    return period_within(shape_layout(shape).copies, BATCH_PERIOD);
}

struct motif values_period(const struct matrix_shape *shape)
{
    return motif_make_layers(count_layers(shape), period_within(shape->rows, ROW_PERIOD),
                             period_within(shape->columns, COLUMN_PERIOD));
}

/* With the scales of fill, f16's sums stay finite and some of its inputs are subnormal. */
static double draw_value(enum data data, jit_dtype dtype, struct random *random, int scale)
{
    if (data == DATA_ONES)
        return 1;
    if (data == DATA_WHOLE || data == DATA_LONG || data == DATA_NEARLY_WHOLE)
        return (double)random_between(random, -LARGEST_WHOLE, LARGEST_WHOLE);
    double value = random_normal(random);
    if (data == DATA_WIDE) {
        int spread = dtype == JIT_F16 ? 4 : 8;
        value = ldexp(value, scale + (int)random_between(random, -spread, spread));
    }
    /* A third has all the bits of any type. */
    return element_round(dtype, value + value / 3);
}

static void fill(const struct motif *motif, enum data data, jit_dtype dtype, struct random *random)
{
    for (int64_t row = 0; row < motif->layers * motif->rows; row++) {
        int scale = (int)(dtype == JIT_F16 ? random_between(random, -10, -2)
                                           : random_between(random, -20, 20));
        for (int64_t column = 0; column < motif->columns; column++)
            *motif_at(motif, row, column) = draw_value(data, dtype, random, scale);
    }
}

/* Of either sign, from 2^exponent to twice that. */
static double draw_in_binade(struct random *random, int exponent)
{
    enum { FRACTION_BITS = FLT_MANT_DIG - 1, ONE = 1 << FRACTION_BITS };
    double size = ldexp((double)random_between(random, ONE, 2 * ONE - 1), exponent - FRACTION_BITS);
    return random_one_in(random, 2) ? size : -size;
}

/* Remakes an element of A or B. Of the two factors of each product, one `leads`. */
static double make_special(enum data data, double value, bool leads, struct random *random)
{
    switch (data) {
    case DATA_LONG:
        return leads ? (double)random_between(random, -LARGEST_LONG, LARGEST_LONG) : value;
    case DATA_NEARLY_WHOLE: /* positive, so that the losses of truncating add up */
        return nextafterf(fabsf((float)value) + 1, random_one_in(random, 4) ? INFINITY : 0);
    case DATA_HUGE:
        if (leads && random_one_in(random, 2))
            return copysign(FLT_MAX, value);
        return draw_in_binade(random, leads ? FLT_MAX_EXP - 1 : -100);
    case DATA_TINY:
        return draw_in_binade(random, leads ? -114 : 114);
    default:
        return value;
    }
}

static void make_row_special(const struct call *call, enum role role, double *row,
                             struct random *random)
{
    for (int64_t l = 0; l < call->k; l++) {
        bool a_leads = random_one_in(&(struct random){call->seed + (uint64_t)l}, 2);
        row[l] = make_special(call->data, row[l], a_leads == (role == ROLE_A), random);
    }
    /* An element or two are left over. */
    int64_t half = call->data == DATA_CANCELLING ? (call->k - 1) / 2 : 0;
    for (int64_t l = 0; l < half; l++)
        row[half + l] = role == ROLE_A ? row[l] : -row[l];
    if (call->data == DATA_INFINITE && call->k > 0 && random_one_in(random, INFINITE_ROW_SPACING))
        row[random_between(random, 0, call->k - 1)] = copysign(INFINITY, row[0]);
}

static struct motif draw_factor(const struct call *call, enum role role, struct random *random)
{
    struct matrix_shape shape = call_shape(call, role);
    int64_t rows =
        role == ROLE_A ? period_within(call->m, ROW_PERIOD) : period_within(call->n, COLUMN_PERIOD);
    struct motif motif = motif_make_layers(count_layers(&shape), rows, call->k);
    fill(&motif, call->data, shape.dtype, random);
    if (call->data == DATA_CANCELLING || call->data >= DATA_LONG)
        for (int64_t row = 0; row < motif.layers * rows; row++)
            make_row_special(call, role, motif_at(&motif, row, 0), random);
    return motif;
}

static struct motif draw_other(const struct call *call, enum role role, struct random *random)
{
    struct matrix_shape shape = call_shape(call, role);
    if (role == ROLE_C && !call->c_apart)
        shape.placement = call->d;
    struct motif motif = values_period(&shape);
    if (role == ROLE_ALPHA || role == ROLE_BETA)
        motif.values[0] = role == ROLE_ALPHA ? call->alpha : call->beta;
    else
        fill(&motif, call->data, shape.dtype, random);
    return motif;
}

struct values values_draw(const struct call *call)
{
    struct random random = {call->seed};
    struct values values = {0};
    for (enum role role = 0; role < ROLES; role++) {
        if (role == ROLE_A || role == ROLE_B)
            values.of[role] = draw_factor(call, role, &random);
        else if (role == ROLE_C || (role != ROLE_D && call_has(call, role)))
            values.of[role] = draw_other(call, role, &random);
    }
    return values;
}

void values_free(const struct values *values)
{
    for (enum role role = 0; role < ROLES; role++)
        free(values->of[role].values);
}
