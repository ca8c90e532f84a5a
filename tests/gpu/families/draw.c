#include "draw.h"

#include "jit/numbers.h"

/* 1, or next to a multiple of a likely tile size. */
static int64_t draw_edge(struct random *random)
{
    static const int steps[] = {8, 16, 64, 64, 128, 128, 192, 256};
    if (random_one_in(random, 8))
        return 1;
    int64_t step = RANDOM_CHOICE(random, steps);
    int64_t multiple = random_between(random, 1, step < 64 ? 16 : 3);
    return step * multiple + random_between(random, -1, 1);
}

static void draw_within(struct random *random, struct call *call, const int64_t ranges[3][2])
{
    int64_t *sizes[] = {&call->m, &call->n, &call->k};
    for (int i = 0; i < COUNT_OF(sizes); i++)
        *sizes[i] = ranges ? random_between(random, ranges[i][0], ranges[i][1]) : draw_edge(random);
}

static void draw_sizes(struct random *random, struct call *call)
{
    static const int64_t kinds[][3][2] = {
        {{1, 700}, {1, 700}, {1, 1200}},
        {{1, 700}, {1, 700}, {1, 1200}},
        {{1, 70}, {1, 70}, {1, 300}},
        {{2500, 4200}, {2500, 4200}, {1, 500}}, /* several waves of the largest tiles */
        {{1, 40}, {500, 6000}, {64, 1500}},
        {{500, 6000}, {1, 40}, {64, 1500}},
        {{1, 200}, {1, 200}, {2000, 14000}},
    };
    if (random_one_in(random, 4))
        draw_within(random, call, NULL);
    else
        draw_within(random, call, RANDOM_CHOICE(random, kinds));

    /* Fast paths want whole 16-byte pieces, which chance would seldom give. */
    int64_t *sizes[] = {&call->m, &call->n, &call->k};
    for (int i = 0; i < COUNT_OF(sizes); i++)
        if (random_one_in(random, 3))
            *sizes[i] = round_up(*sizes[i], random_one_in(random, 3) ? 64 : 8);
}

/* Aligns the pointer and the leading dimension to one of the classes, or by luck to more. */
static struct placement draw_placement(struct random *random, struct matrix_shape shape)
{
    static const int classes[] = {2, 4, 8, 16, 16, 16, 128, 128};
    int64_t step = max64(1, RANDOM_CHOICE(random, classes) / element_bytes(shape.dtype));
    shape.placement = (struct placement){0};
    int64_t least = matrix_leading_dimension(&shape);
    int64_t spare = random_one_in(random, 2) ? 0 : random_between(random, 1, 3);
    int64_t offset = random_between(random, 0, 3);
    return (struct placement){round_up(least, step) - least + spare * step, offset * step};
}

static void draw_scalars(struct random *random, struct call *call)
{
    static const enum data kinds[] = {DATA_WHOLE,  DATA_WHOLE,      DATA_WHOLE,
                                      DATA_NORMAL, DATA_CANCELLING, DATA_WIDE};
    static const double alphas[] = {1, 1, 1, -2, 0.75};
    static const double betas[] = {0, 0, 0, 1, 1, -0.5, 3};
    call->data = RANDOM_CHOICE(random, kinds);
    call->alpha = RANDOM_CHOICE(random, alphas);
    call->beta = RANDOM_CHOICE(random, betas);
    if (call->data != DATA_WHOLE && random_one_in(random, 2)) {
        call->alpha *= 1.1;
        call->beta *= 0.7;
    }
    if (call->beta != 1 && random_one_in(random, 12)) {
        if (random_one_in(random, 2))
            call->alpha = 0;
        else
            call->k = 0;
    }
}

static void draw_operands(struct random *random, struct call *call)
{
    draw_scalars(random, call);
    call->a = draw_placement(random, call_shape_a(call));
    call->b = draw_placement(random, call_shape_b(call));
    call->c = draw_placement(random, call_shape_c(call));
}

struct call draw_call_like(struct random *random, const struct call *model)
{
    struct call call = *model;
    call.seed = random_bits(random);
    draw_sizes(random, &call);
    draw_operands(random, &call);
    return call;
}

struct call draw_call_sized(struct random *random, const struct call *model)
{
    struct call call = *model;
    call.seed = random_bits(random);
    draw_operands(random, &call);
    return call;
}

struct call draw_call(struct random *random)
{
    static const jit_dtype dtypes[] = {JIT_F32, JIT_TF32, JIT_F16, JIT_BF16, JIT_F64};
    struct call model = {.dtype = RANDOM_CHOICE(random, dtypes)};
    model.column_major = random_one_in(random, 2);
    model.trans_a = random_one_in(random, 2);
    model.trans_b = random_one_in(random, 2);
    return draw_call_like(random, &model);
}
