#include "spec.h"

#include "jit/numbers.h"

enum { BOUNDARY = 256, GUARD_BYTES = 32 << 10 };

struct spec spec_of(jit_dtype a, jit_dtype b, jit_dtype out, int64_t m, int64_t n, int64_t k)
{
    return (struct spec){a, b, out, m, n, k, .batch = 1, .alpha = 1};
}

struct spec spec_grouped(struct spec spec, int64_t batch)
{
    spec.grouped = true;
    spec.batch = batch;
    return spec;
}

struct unpacked spec_weights(const struct spec *spec)
{
    int64_t group = spec->b == JIT_NVFP4 ? 16 : spec->b == JIT_MXFP4 ? 32 : spec->pack_group;
    return (struct unpacked){spec->b, spec->a, spec->n, spec->k,
                             group ? group : round_up(spec->k, SCALE_DEPTH)};
}

static struct matrix_shape shape_of_scales(enum scaling scaling, int64_t lines, int64_t k)
{
    if (scaling < BY_1X128)
        return (struct matrix_shape){scaling ? JIT_F32 : 0, 1, scaling == BY_LINE ? lines : 1};
    return (struct matrix_shape){JIT_F32,
                                 scaling == BY_1X128 ? lines : ceil_div(lines, SCALE_DEPTH),
                                 ceil_div(k, SCALE_DEPTH)};
}

static struct matrix_shape shape_of_addend(struct addend addend, int64_t rows, int64_t columns)
{
    if (addend.per == JIT_PER_ELEMENT)
        return (struct matrix_shape){addend.dtype, rows, columns};
    int64_t length = addend.per == JIT_PER_ROW ? rows : addend.per == JIT_PER_COLUMN ? columns : 1;
    return (struct matrix_shape){addend.dtype, 1, length};
}

static struct matrix_shape shape_of_one(const struct spec *spec, enum part part)
{
    int64_t width = spec->gated ? spec->n / 2 : spec->n;
    struct unpacked weights = spec_weights(spec);
    switch (part) {
    case PART_COUNTS:
        return (struct matrix_shape){spec->grouped ? JIT_I32 : 0, 1, spec->batch};
    case PART_A:
        return (struct matrix_shape){spec->a, spec->m, spec->k};
    case PART_B:
        if (is_4_bit(spec->b))
            return (struct matrix_shape){spec->b, 1,
                                         JIT_PACK_HEADER_BYTES + packer_bytes(&weights)};
        return (struct matrix_shape){spec->b, spec->n, spec->k, spec->b_across};
    case PART_SCALE_A:
        return shape_of_scales(spec->scales[0], spec->m, spec->k);
    case PART_SCALE_B:
        return shape_of_scales(spec->scales[1], spec->n, spec->k);
    case PART_BIAS:
        return shape_of_addend(spec->bias, spec->m, spec->n);
    case PART_RESIDUAL:
        return shape_of_addend(spec->residual, spec->m, width);
    case PART_C:
        return (struct matrix_shape){spec->c_apart ? spec->out : 0, spec->m, spec->n};
    default:
        return (struct matrix_shape){spec->out, spec->m, width};
    }
}

/* The rest serve all groups. */
static bool is_for_each_group(const struct spec *spec, enum part part)
{
    if (part == PART_BIAS || part == PART_RESIDUAL)
        return (part == PART_BIAS ? spec->bias : spec->residual).per >= JIT_PER_COLUMN;
    return part == PART_B || part == PART_SCALE_B;
}

struct matrix_shape spec_shape(const struct spec *spec, enum part part)
{
    struct matrix_shape shape = shape_of_one(spec, part);
    shape.placement = spec->placements[part];
    shape.batch = !spec->grouped || is_for_each_group(spec, part) ? spec->batch : 1;
    return shape;
}

struct arena spec_arena(const struct spec *spec)
{
    struct arena arena = {.bytes = GUARD_BYTES};
    for (enum part part = 0; part < PARTS; part++) {
        struct matrix_shape shape = spec_shape(spec, part);
        if (!shape.dtype)
            continue;
        struct layout layout = shape_layout(&shape);
        int64_t bytes = code_bytes(shape.dtype);
        arena.regions[part] =
            (struct region){shape.dtype, layout, arena.bytes + shape.placement.offset * bytes};
        arena.output = arena.bytes - GUARD_BYTES;
        arena.bytes +=
            round_up((shape.placement.offset + layout.span) * bytes, BOUNDARY) + GUARD_BYTES;
    }
    return arena;
}

static jit_input input_of(const struct spec *spec, const struct region *region, uintptr_t address,
                          jit_per per)
{
    if (!region->dtype)
        return (jit_input){0};
    if (spec->column_major && (per == JIT_PER_ROW || per == JIT_PER_COLUMN))
        per = per == JIT_PER_ROW ? JIT_PER_COLUMN : JIT_PER_ROW;
    return (jit_input){(void *)(address + region->start), region->layout.ld, region->layout.stride,
                       region->dtype, per};
}

static void place_inputs(const struct spec *spec, uintptr_t address, jit_input inputs[PARTS])
{
    static const jit_per scale_pers[][2] = {[BY_TENSOR] = {JIT_PER_MATRIX, JIT_PER_MATRIX},
                                            [BY_LINE] = {JIT_PER_ROW, JIT_PER_COLUMN},
                                            [BY_1X128] = {JIT_PER_1X128, JIT_PER_1X128},
                                            [BY_128X128] = {JIT_PER_128X128, JIT_PER_128X128}};
    const jit_per pers[PARTS] = {[PART_SCALE_A] = scale_pers[spec->scales[0]][0],
                                 [PART_SCALE_B] = scale_pers[spec->scales[1]][1],
                                 [PART_BIAS] = spec->bias.per,
                                 [PART_RESIDUAL] = spec->residual.per};
    struct arena arena = spec_arena(spec);
    for (enum part part = 0; part < PARTS; part++)
        inputs[part] = input_of(spec, &arena.regions[part], address, pers[part]);
}

struct request spec_request(const struct spec *spec, uintptr_t address)
{
    jit_input inputs[PARTS];
    place_inputs(spec, address, inputs);
    const jit_input *d = &inputs[PART_D];
    bool turned = spec->column_major;
    const jit_gemm_args args = {
        .size = sizeof args,
        .m = turned ? spec->n : spec->m,
        .n = turned ? spec->m : spec->n,
        .k = spec->k,
        .batch = spec->batch,
        .layout = turned ? JIT_COL_MAJOR : JIT_ROW_MAJOR,
        .trans_a = turned && !spec->b_across ? JIT_TRANS : JIT_NO_TRANS,
        .trans_b = !turned && !spec->b_across ? JIT_TRANS : JIT_NO_TRANS,
        .math = spec->fast_sums ? JIT_MATH_FAST_SUMS : JIT_MATH_DEFAULT,
        .a = inputs[turned ? PART_B : PART_A],
        .b = inputs[turned ? PART_A : PART_B],
        .c = spec->c_apart ? inputs[PART_C] : *d,
        .d = {(void *)d->data, d->ld, d->stride, d->dtype},
        .alpha = spec->alpha,
        .beta = spec->beta,
        .bias = inputs[PART_BIAS],
        .residual = inputs[PART_RESIDUAL],
        .activation = spec->activation,
        .gated = spec->gated,
        .max_sms = spec->max_sms,
        .scale_a = inputs[turned ? PART_SCALE_B : PART_SCALE_A],
        .scale_b = inputs[turned ? PART_SCALE_A : PART_SCALE_B],
        .pack_format = is_4_bit(spec->b) ? JIT_PACK_FORMAT : 0,
        .pack_group = spec->pack_group,
    };
    return (struct request){args, inputs[PART_COUNTS].data};
}
