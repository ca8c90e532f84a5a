#include "draw.h"

#include "jit/numbers.h"

static const jit_dtype floats[] = {JIT_BF16, JIT_F16, JIT_F32};

static void draw_line_scales(struct random *random, struct spec *spec, int turn)
{
    static const enum scaling usual[] = {BY_LINE, BY_TENSOR};
    for (int i = 0; i < COUNT_OF(spec->scales); i++)
        spec->scales[i] = turn % 4 < COUNT_OF(usual)
                              ? usual[turn % 4]
                              : (enum scaling)random_between(random, UNSCALED, BY_LINE);
}

static void draw_fp8(struct random *random, struct spec *spec, int turn, bool by_blocks)
{
    static const jit_dtype pairs[][2] = {{JIT_E4M3, JIT_E4M3},
                                         {JIT_E5M2, JIT_E4M3},
                                         {JIT_E4M3, JIT_E4M3},
                                         {JIT_E4M3, JIT_E5M2},
                                         {JIT_E5M2, JIT_E5M2}};
    spec->a = pairs[turn % COUNT_OF(pairs)][0];
    spec->b = pairs[turn % COUNT_OF(pairs)][1];
    if (by_blocks) {
        bool reversed = turn % 2 && !spec->grouped;
        spec->scales[reversed] = BY_1X128;
        spec->scales[!reversed] = BY_128X128;
        return;
    }
    draw_line_scales(random, spec, turn);
    spec->fast_sums = turn % 5 == 1 || random_one_in(random, 4);
}

static void draw_int8(struct random *random, struct spec *spec, int turn)
{
    spec->a = spec->b = JIT_I8;
    if (turn % 2 == 0)
        spec->out = JIT_I32;
    else
        draw_line_scales(random, spec, turn / 2);
}

static void draw_weights(struct random *random, struct spec *spec, int turn, bool is_int4)
{
    static const int64_t groups[] = {128, 32, 64, 256, 0};
    spec->a = floats[turn % 2];
    spec->b = is_int4 ? JIT_INT4 : (turn + 1) / 2 % 2 ? JIT_MXFP4 : JIT_NVFP4;
    spec->pack_group = is_int4 ? groups[turn % COUNT_OF(groups)] : 0;
    spec->scales[1] = spec->b == JIT_NVFP4 ? BY_TENSOR : UNSCALED;
    if (random_one_in(random, 4))
        draw_line_scales(random, spec, (int)random_between(random, 0, 3));
}

static void draw_types(struct random *random, struct spec *spec, enum kind kind, int turn)
{
    if (kind == KIND_GROUPED_QUANTISED) {
        kind = (enum kind)(turn % KIND_GROUPED_16_BIT);
        turn = (int)random_between(random, 0, 59);
    }
    if (kind <= KIND_FP8_BLOCKS) {
        draw_fp8(random, spec, turn, kind == KIND_FP8_BLOCKS);
    } else if (kind == KIND_INT8) {
        draw_int8(random, spec, turn);
    } else if (kind <= KIND_FP4) {
        draw_weights(random, spec, turn, kind == KIND_INT4);
    } else {
        spec->a = spec->b = floats[(turn + 1) / 2 % 2];
        spec->b_across = turn % 2;
    }
}

static struct addend draw_addend(struct random *random, const struct spec *spec, jit_per usual)
{
    jit_per any = (jit_per)random_between(random, JIT_PER_ELEMENT, JIT_PER_MATRIX);
    return (struct addend){random_one_in(random, 3) ? RANDOM_CHOICE(random, floats) : spec->out,
                           random_one_in(random, 3) ? any : usual};
}

static void draw_epilogue(struct random *random, struct spec *spec)
{
    static const double factors[] = {1, -0.5, 2};
    bool whole = spec->out == JIT_I32;
    if (whole || random_one_in(random, 3)) {
        spec->beta = whole ? 1 : RANDOM_CHOICE(random, factors);
        spec->c_apart = random_one_in(random, 2);
    }
    if (whole)
        return;
    spec->alpha = RANDOM_CHOICE(random, factors);
    if (random_one_in(random, 2))
        spec->bias = draw_addend(random, spec, JIT_PER_COLUMN);
    if (random_one_in(random, 3))
        spec->residual = draw_addend(random, spec, JIT_PER_ELEMENT);
    if (random_one_in(random, 2))
        spec->activation =
            (jit_activation)random_between(random, JIT_ACTIVATION_RELU, JIT_ACTIVATION_SILU);
    spec->gated = random_one_in(random, 4);
    spec->c_apart |= spec->gated && spec->beta != 0;
}

struct spec draw_model(struct random *random, enum kind kind, int turn)
{
    struct spec spec = {.alpha = 1, .grouped = kind >= KIND_GROUPED_16_BIT};
    draw_types(random, &spec, kind, turn);
    if (!spec.out)
        spec.out = code_bytes(spec.a) == 2 && random_one_in(random, 2)
                       ? spec.a
                       : RANDOM_CHOICE(random, floats);
    if (turn % 3)
        draw_epilogue(random, &spec);
    /* A call of the model has a batch if this is above 1. */
    spec.batch = spec.grouped || random_one_in(random, 4) ? 2 : 1;
    return spec;
}

/* Up to one of the reaches, and often a multiple of 64, or next to one. */
static int64_t draw_size(struct random *random, const int64_t reaches[4])
{
    int64_t size = random_between(random, 1, reaches[random_between(random, 0, 3)]);
    if (size > 32 && random_one_in(random, 3))
        return round_up(size, 64) + random_between(random, -1, 1);
    return size;
}

/* The reference takes its time for each element, and each scale of its sum. */
static bool is_affordable(const struct spec *spec, int64_t elements)
{
    const int64_t factor_elements = 8 << 20;
    int64_t rows = spec->grouped ? spec->m : spec->batch * spec->m;
    int64_t pieces = spec->scales[0] >= BY_1X128 ? ceil_div(spec->k, SCALE_DEPTH) : 1;
    return rows * spec->n * (3 + pieces) <= 4 * elements &&
           max64(rows, spec->batch * round_up(spec->n, 64)) * spec->k <= factor_elements;
}

static void draw_sizes(struct random *random, struct spec *spec)
{
    static const int64_t rows[] = {16, 64, 300, 1500};
    static const int64_t grouped_rows[] = {40, 300, 1000, 5000};
    static const int64_t columns[] = {100, 300, 700, 3000};
    static const int64_t depths[] = {150, 600, 2000, 6000};
    static const int64_t groups[] = {4, 12, 70, 300};
    int64_t elements = random_one_in(random, 8) ? 1 << 20 : 1 << 18;
    bool batched = spec->batch > 1;
    do {
        spec->m = draw_size(random, spec->grouped ? grouped_rows : rows);
        spec->n = round_up(draw_size(random, columns), spec->gated ? 2 : 1);
        spec->k = draw_size(random, depths);
        spec->batch = spec->grouped ? draw_size(random, groups)
                      : batched     ? random_between(random, 2, 7)
                                    : 1;
    } while (!is_affordable(spec, elements));
    /* Few SMs take many turns each, even at these sizes. */
    spec->max_sms = random_one_in(random, 3) ? (int)random_between(random, 1, 24) : 0;
}

/* `unit` is in bytes. */
static void draw_placement(struct random *random, struct spec *spec, enum part part, int64_t unit)
{
    struct matrix_shape shape = spec_shape(spec, part);
    int64_t step = max64(unit / code_bytes(shape.dtype), 1);
    int64_t length = shape.by_columns ? shape.rows : shape.columns;
    spec->placements[part] = (struct placement){
        .padding = round_up(length, step) - length + step * random_between(random, 0, 1),
        .offset = step * random_between(random, 0, 2),
        .batching = part < PART_C && random_one_in(random, 5) ? BATCH_SHARED : BATCH_STACKED,
        .gap = step * random_between(random, 0, 2),
    };
}

struct spec draw_spec(struct random *random, const struct spec *model, bool aligned)
{
    struct spec spec = *model;
    draw_sizes(random, &spec);
    spec.seed = random_bits(random);
    spec.column_major = !spec.grouped && random_one_in(random, 4);
    spec.division = (enum division)random_between(random, 0, DIVIDE_WILDLY);
    for (enum part part = PART_A; part < PARTS; part++) {
        int64_t unit = random_one_in(random, 2) ? 128 : 16;
        bool is_scale = part == PART_SCALE_A || part == PART_SCALE_B;
        if ((is_scale || part == PART_BIAS || !aligned) && !random_one_in(random, 3))
            unit = 1 << random_between(random, 0, 3);
        if (spec_shape(&spec, part).dtype)
            draw_placement(random, &spec, part, part == PART_B && is_4_bit(spec.b) ? 128 : unit);
    }
    return spec;
}
