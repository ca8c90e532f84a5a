#include "reference.h"

#include <math.h>
#include <stdlib.h>

struct sources {
    const struct call *call;
    const struct values *values;
};

struct place {
    int64_t batch, row, column;
};

/* 0 for an input that the call lacks. */
static struct bounded read_input(struct sources from, enum role role, struct place at)
{
    const struct motif *motif = &from.values->of[role];
    return bounded_of(from.call->dtype,
                      motif->values ? *motif_repeated(motif, at.batch, at.row, at.column) : 0);
}

static struct dot dot_at(struct sources from, struct place at)
{
    const struct motif *a = &from.values->of[ROLE_A];
    const struct motif *b = &from.values->of[ROLE_B];
    if (from.call->alpha == 0)
        return (struct dot){0};
    return motif_dot(a, at.batch % a->layers * a->rows + at.row % a->rows, b,
                     at.batch % b->layers * b->rows + at.column % b->rows);
}

static double sum_error(const struct call *call, jit_dtype dtype)
{
    if (call->data == DATA_WHOLE || call->data == DATA_ONES || call->data == DATA_LONG)
        return 0;
    return element_sum_error(call->data == DATA_NEARLY_WHOLE ? JIT_F32 : dtype, call->k);
}

/* alpha * op(A) * op(B) + beta * C + bias */
static struct bounded linear_part(struct sources from, struct place at)
{
    const struct call *call = from.call;
    struct dot dot = dot_at(from, at);
    struct bounded alpha = bounded_of(call->dtype, call->alpha);
    struct bounded sum = {dot.sum, sum_error(call, call->dtype) * dot.magnitude, alpha.ulp};
    struct bounded old =
        bounded_multiply(bounded_of(call->dtype, call->beta), read_input(from, ROLE_C, at));
    struct bounded bias = read_input(from, ROLE_BIAS, at);
    struct bounded total = bounded_add(bounded_add(bounded_multiply(alpha, sum), old), bias);
    /* A kernel may start its sum from these two. */
    total.error +=
        sum_error(call, element_accumulator(call->dtype)) * (fabs(old.value) + fabs(bias.value));
    return total;
}

static struct bounded activated_part(struct sources from, struct place at)
{
    const struct call *call = from.call;
    if (!call->gated)
        return bounded_activate(call->activation, linear_part(from, at));
    int64_t *along = call->column_major ? &at.row : &at.column;
    *along *= 2;
    struct bounded gate = bounded_activate(call->activation, linear_part(from, at));
    *along += 1;
    return bounded_multiply(gate, linear_part(from, at));
}

static struct bounded result_at(struct sources from, struct place at)
{
    const struct call *call = from.call;
    struct formula_arguments arguments = {
        .acc = activated_part(from, at), .batch = at.batch, .row = at.row, .col = at.column};
    if (call_has(call, ROLE_RESIDUAL))
        arguments.acc = bounded_add(arguments.acc, read_input(from, ROLE_RESIDUAL, at));
    if (!call->formula)
        return arguments.acc;
    for (int i = 0; i < JIT_EXTRAS; i++) {
        arguments.in[i] = read_input(from, ROLE_EXTRA + i, at);
        arguments.s[i] = bounded_of(call->dtype, call->s[i]);
    }
    return call->formula->twin(&arguments);
}

struct reference reference_compute(const struct call *call, const struct values *values)
{
    struct matrix_shape shape = call_shape(call, ROLE_D);
    struct reference reference = {values_period(&shape), values_period(&shape)};
    int64_t rows = reference.expected.rows;
    for (int64_t i = 0; i < reference.expected.layers * rows; i++) {
        for (int64_t j = 0; j < reference.expected.columns; j++) {
            struct bounded result =
                result_at((struct sources){call, values}, (struct place){i / rows, i % rows, j});
            double *expected = motif_at(&reference.expected, i, j);
            double *tolerance = motif_at(&reference.tolerance, i, j);
            *expected = result.error == 0 ? element_round(shape.dtype, result.value) : result.value;
            if (!isfinite(result.value))
                *tolerance = INFINITY;
            else if (result.error > 0)
                *tolerance = element_tolerance(shape.dtype, result.value, result.error);
        }
    }
    return reference;
}

void reference_free(const struct reference *reference)
{
    free(reference->expected.values);
    free(reference->tolerance.values);
}
