#include "formula.h"

#include <assert.h>

#include "motif.h"

static_assert(ROW_PERIOD == 37 && COLUMN_PERIOD == 41 && BATCH_PERIOD == 5, "the texts' periods");

static struct bounded scale(const struct formula_arguments *x)
{
    return bounded_add(bounded_multiply(x->acc, x->s[0]), x->in[0]);
}

static struct bounded position(const struct formula_arguments *x)
{
    struct bounded row = bounded_multiply(bounded_whole(x->acc, x->row), x->s[0]);
    struct bounded col = bounded_multiply(bounded_whole(x->acc, x->col), x->s[1]);
    return bounded_add(bounded_subtract(bounded_add(x->acc, row), col),
                       bounded_whole(x->acc, x->batch));
}

static struct bounded all_inputs(const struct formula_arguments *x)
{
    struct bounded scaled = bounded_multiply(bounded_max(x->acc, x->in[0]), x->in[1]);
    return bounded_subtract(bounded_add(scaled, bounded_multiply(x->in[2], x->s[2])),
                            bounded_multiply(x->in[3], x->s[3]));
}

static struct bounded mask(const struct formula_arguments *x)
{
    return bounded_add(x->row + x->batch >= x->col ? x->acc : x->s[3], x->in[2]);
}

const struct formula formulas[FORMULAS] = {
    [FORMULA_SCALE] = {"acc * s0 + in0", scale, 0x1},
    [FORMULA_POSITION] = {"acc + row % 37 * s0 - col % 41 * s1 + batch % 5", position, 0x0},
    [FORMULA_ALL_INPUTS] = {"(acc > in0 ? acc : in0) * in1 + in2 * s2 - in3 * s3", all_inputs, 0xf},
    [FORMULA_MASK] = {"(row % 37 + batch % 5 >= col % 41 ? acc : s3) + in2", mask, 0x4},
};
