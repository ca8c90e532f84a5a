#include "draw.h"

#include <math.h>

#include "draw_placement.h"
#include "draw_sizes.h"

static jit_dtype draw_storage(struct random *random, jit_dtype beside)
{
    static const jit_dtype dtypes[] = {JIT_F32, JIT_F16, JIT_BF16};
    return beside == JIT_F64 ? JIT_F64 : RANDOM_CHOICE(random, dtypes);
}

/* Fast paths want the usual kind of input, in D's type. */
static struct input draw_input(struct random *random, const struct call *call, jit_per usual)
{
    struct input input = {call_out(call), usual};
    if (random_one_in(random, 2))
        input.dtype = draw_storage(random, call->dtype);
    if (!random_one_in(random, 3))
        input.per = (jit_per)random_between(random, JIT_PER_ELEMENT, JIT_PER_MATRIX);
    return input;
}

static void draw_epilogue(struct random *random, struct call *call)
{
    if (random_one_in(random, 2))
        call->out = draw_storage(random, call->dtype);
    if (random_one_in(random, 3)) {
        int64_t scalars = random_between(random, 1, 3);
        call->device_alpha = scalars & 1;
        call->device_beta = scalars & 2;
    }
    if (random_one_in(random, 2))
        call->bias = draw_input(random, call, call->column_major ? JIT_PER_ROW : JIT_PER_COLUMN);
    if (random_one_in(random, 2))
        call->residual = draw_input(random, call, JIT_PER_ELEMENT);
    if (random_one_in(random, 2))
        call->activation =
            (jit_activation)random_between(random, JIT_ACTIVATION_RELU, JIT_ACTIVATION_SILU);
    call->gated = random_one_in(random, 3);
    if (!random_one_in(random, 3))
        return;
    call->formula = &RANDOM_CHOICE(random, formulas);
    for (int i = 0; i < JIT_EXTRAS; i++)
        if (call->formula->inputs >> i & 1)
            call->in[i] = draw_input(random, call, JIT_PER_ELEMENT);
}

static bool is_bare(const struct call *call)
{
    return !call_is_fused(call) && call_out(call) == element_storage(call->dtype);
}

struct call draw_model(struct random *random, const struct stratum *stratum)
{
    struct call model = {.dtype = stratum->dtype, .column_major = random_one_in(random, 2)};
    model.trans_a = model.column_major ? stratum->trans_b : stratum->trans_a;
    model.trans_b = model.column_major ? stratum->trans_a : stratum->trans_b;
    while (stratum->fused && is_bare(&model) && !model.device_alpha && !model.device_beta)
        draw_epilogue(random, &model);
    return model;
}

/* An epilogue or a narrow output would overflow on extreme data, or hide what they are to show. */
int draw_themes(struct random *random, const struct call *model, struct theme *themes)
{
    static const enum data inexact[] = {DATA_NORMAL, DATA_CANCELLING, DATA_WIDE};
    bool bare = is_bare(model);
    int count = 0;
    themes[count++] = (struct theme){DATA_WHOLE};
    themes[count++] = (struct theme){bare ? RANDOM_CHOICE(random, inexact) : DATA_NORMAL};
    if (model->dtype == JIT_TF32)
        themes[count++] = (struct theme){bare ? DATA_NEARLY_WHOLE : DATA_NORMAL};
    else
        themes[count++] =
            (struct theme){bare && element_bytes(model->dtype) > 2 ? DATA_LONG : DATA_WHOLE};
    if (model->dtype == DTYPE_TF32X3 && bare)
        for (enum data data = DATA_HUGE; data <= DATA_INFINITE; data++)
            themes[count++] = (struct theme){data};
    else
        themes[count++] = (struct theme){DATA_WHOLE};
    if (model->device_alpha || random_one_in(random, 2))
        themes[count++] = (struct theme){DATA_WHOLE, .no_product = true};
    if (model->device_beta)
        themes[count++] = (struct theme){DATA_WHOLE, .no_c = true};
    return count;
}

static void draw_scalars(struct random *random, struct theme theme, struct call *call)
{
    static const double alphas[] = {1, 1, 1, -2, 0.75};
    static const double betas[] = {0, 0, 0, 1, 1, -0.5, 3};
    static const double others[] = {-2, -0.5, 0.25, 1.5, 3};
    call->alpha = RANDOM_CHOICE(random, alphas);
    call->beta = theme.no_c ? 0 : RANDOM_CHOICE(random, betas);
    for (int i = 0; i < JIT_EXTRAS; i++)
        call->s[i] = RANDOM_CHOICE(random, others);
    if (theme.data != DATA_WHOLE && theme.data != DATA_LONG && random_one_in(random, 2)) {
        call->alpha *= 1.1;
        call->beta *= 0.7;
    }
    /* Brings the sums to where an activation bends, and keeps their products within f16. */
    if ((call->activation || call->gated) && !random_one_in(random, 4))
        call->alpha = ldexp(call->alpha, -ilogb(2 * sqrt((double)call->k)));
    if (!theme.no_product)
        return;
    if (call->device_alpha || random_one_in(random, 2))
        call->alpha = 0;
    else
        call->k = 0;
    if (call->beta == 1)
        call->beta = -1;
}

struct call draw_call_sized(struct random *random, const struct call *model, bool aligned,
                            struct theme theme)
{
    struct call call = *model;
    call.seed = random_bits(random);
    call.data = theme.data;
    draw_scalars(random, theme, &call);
    call.c_apart = call.gated ? call.beta != 0 || call.device_beta : random_one_in(random, 2);
    draw_placements(random, aligned, &call);
    return call;
}

struct call draw_call_like(struct random *random, const struct call *model, bool aligned,
                           struct theme theme)
{
    struct call call = *model;
    draw_sizes(random, &call);
    call.max_sms = 0;
    if (random_one_in(random, 6))
        call.max_sms = (int)random_between(random, 1, random_one_in(random, 2) ? 16 : 100);
    return draw_call_sized(random, &call, aligned, theme);
}
