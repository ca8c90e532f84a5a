#include "image.h"

#include <math.h>

#include "jit/numbers.h"
#include "support/gpu.h"

enum { GUARD_BYTES = 256 };

struct builder {
    struct sizes sizes;
    struct random *random;
    int64_t bytes;
};

static int64_t draw_gap(const struct builder *builder)
{
    static const int gaps[] = {0, 0, 0, 16, 32, 1, 2, 3, 8};
    return builder->sizes.gaps ? RANDOM_CHOICE(builder->random, gaps) : 0;
}

/* An offset, which is never 0. */
static void *reserve(struct builder *builder, int64_t bytes, int64_t misalignment)
{
    int64_t start = round_up(builder->bytes, GUARD_BYTES) + GUARD_BYTES + misalignment;
    builder->bytes = start + bytes;
    return (void *)(uintptr_t)start;
}

static void place(struct builder *builder, jit_output *matrix, struct sides sides,
                  int element_bytes, bool is_vector)
{
    int64_t pitch = sides.columns + (is_vector ? 0 : draw_gap(builder));
    matrix->ld = is_vector ? draw_gap(builder) : pitch;
    matrix->stride = sides.rows * pitch + draw_gap(builder);
    matrix->data = reserve(builder, builder->sizes.batch * matrix->stride * element_bytes,
                           draw_gap(builder) * element_bytes);
}

static void *shifted(void *address, const unsigned char *from, unsigned char *to)
{
    return address ? (void *)((uintptr_t)address - (uintptr_t)from + (uintptr_t)to) : NULL;
}

struct image image_moved(const struct image *image, unsigned char *bytes)
{
    struct image moved = *image;
    jit_quantise_args *args = &moved.args;
    args->values.data = shifted(args->values.data, image->bytes, bytes);
    args->codes.data = shifted(args->codes.data, image->bytes, bytes);
    args->scales.data = shifted(args->scales.data, image->bytes, bytes);
    args->zero_points = shifted(args->zero_points, image->bytes, bytes);
    args->tensor_scale = shifted(args->tensor_scale, image->bytes, bytes);
    moved.packed = shifted(moved.packed, image->bytes, bytes);
    moved.bytes = bytes;
    return moved;
}

static jit_quantise_args describe(struct form form, struct sizes sizes)
{
    jit_quantise_args args;
    jit_quantise_args_init(&args, sizeof args);
    args.rows = sizes.rows;
    args.columns = sizes.columns;
    args.batch = sizes.batch;
    args.values.dtype = form.dtype;
    args.codes.dtype = form.format;
    args.scales.dtype = form.format == JIT_INT4 ? form.scale_dtype : 0;
    args.group = form.group;
    args.per = form.per ? form.per : JIT_PER_MATRIX;
    args.given_scales = form.given;
    args.given_tensor_scale = form.tensor_scale == TENSOR_SCALE_GIVEN;
    return args;
}

struct image image_open(struct form form, struct sizes sizes, struct random *random)
{
    struct builder builder = {sizes, random};
    struct image image = {form.action, describe(form, sizes)};
    jit_quantise_args *args = &image.args;
    int64_t code_bytes = ceil_div(sizes.columns, is_4_bit(form.format) ? 2 : 1);
    place(&builder, &args->values, (struct sides){sizes.rows, sizes.columns},
          element_bytes(form.dtype), false);
    place(&builder, &args->codes, (struct sides){sizes.rows, code_bytes}, 1, false);
    if (form.per || is_4_bit(form.format))
        place(&builder, &args->scales, reference_scales(args), reference_scale_bytes(form.format),
              scales_are_a_vector(args));
    if (form.zero_points)
        args->zero_points =
            reserve(&builder, sizes.batch * args->scales.stride, draw_gap(&builder));
    if (form.tensor_scale)
        args->tensor_scale = reserve(&builder, sizes.batch * (int64_t)sizeof(float), 0);
    if (form.action == ACTION_PACK)
        image.packed = reserve(&builder, (int64_t)reference_pack(args, NULL), 128);
    image.size = (size_t)builder.bytes + GUARD_BYTES;
    unsigned char *bytes = host_allocate((int64_t)image.size, 1);
    memset(bytes, POISON_BYTE, image.size);
    return image_moved(&image, bytes);
}

enum texture { NORMAL, ZEROS, TIES, POSITIVE, SPECIAL, ANY_BITS, TEXTURES };

static double draw_value(enum texture texture, jit_dtype dtype, struct random *random)
{
    static const double specials[] = {NAN, -NAN, INFINITY, -INFINITY, -0.0, 0x1p-130, -0x1p-24};
    if (texture == ZEROS)
        return random_one_in(random, 4) ? -0.0 : 0;
    if (texture == TIES)
        return (double)random_between(random, -42, 42) / 4;
    if (texture == ANY_BITS)
        return element_decode(dtype, random_bits(random) >> (64 - 8 * element_bytes(dtype)));
    if (texture == SPECIAL && random_one_in(random, 40))
        return RANDOM_CHOICE(random, specials);
    return texture == POSITIVE ? fabs(random_normal(random)) : random_normal(random);
}

/* Rows that share a scale mostly share a texture, or the wildest would hide the rest. */
static void fill_values(const jit_quantise_args *args, bool hard, struct random *random)
{
    static const int exponents[] = {0, 0, 0, 0, -7, 9, -20, -70, 70, -128, 126};
    jit_dtype dtype = args->values.dtype;
    int64_t alike = args->tensor_scale ? args->rows : reference_group(args).rows;
    enum texture texture = NORMAL;
    int exponent = 0;
    for (struct position at = {0}; at.matrix < args->batch; at.matrix++) {
        for (at.row = 0; at.row < args->rows; at.row++) {
            if (hard && (at.row % alike == 0 || random_one_in(random, 50))) {
                texture = (enum texture)random_between(random, 0, TEXTURES - 1);
                exponent = RANDOM_CHOICE(random, exponents);
            }
            for (at.column = 0; at.column < args->columns; at.column++)
                element_store(dtype, ldexp(draw_value(texture, dtype, random), exponent),
                              reference_value_at(args, at));
        }
    }
}

/* With few bits, so that ties are common. */
static double draw_scale(bool hard, struct random *random)
{
    static const int exponents[] = {0, -1, -2, -3, -5, -8, -8, -12, 4, -70, 70, -140};
    int exponent = hard ? RANDOM_CHOICE(random, exponents) : -2;
    int bits = random_one_in(random, 2) ? 3 : 23;
    return ldexp((double)random_between(random, 1 << bits, 2 << bits), exponent - bits);
}

static void fill_scales(const jit_quantise_args *args, bool hard, struct random *random)
{
    jit_dtype format = args->codes.dtype;
    unsigned char *scales = args->scales.data;
    for (int64_t i = 0; i < args->batch * args->scales.stride; i++) {
        double scale = draw_scale(hard, random);
        unsigned char *at = scales + i * reference_scale_bytes(format);
        if (format <= JIT_INT4)
            element_store(format == JIT_INT4 ? args->scales.dtype : JIT_F32, scale, at);
        else if (hard && random_one_in(random, 4))
            *at = (uint8_t)random_bits(random);
        else
            *at = (uint8_t)(format == JIT_NVFP4 ? reference_encode(JIT_E4M3, (float)scale)
                                                : max64(ilogb(scale) + 127, 0));
        if (args->zero_points)
            args->zero_points[i] = (uint8_t)random_between(random, 0, 15);
    }
}

void image_fill(const struct image *image, bool hard, struct random *random)
{
    const jit_quantise_args *args = &image->args;
    bool quantises = image->action == ACTION_QUANTISE;
    bool reads_scales = !quantises || args->given_scales;
    if (quantises)
        fill_values(args, hard, random);
    for (int64_t i = 0; !quantises && i < args->batch * args->codes.stride; i++)
        ((uint8_t *)args->codes.data)[i] = (uint8_t)random_bits(random);
    if (reads_scales && args->scales.data)
        fill_scales(args, hard, random);
    if (args->tensor_scale && (reads_scales || args->given_tensor_scale))
        for (int64_t i = 0; i < args->batch; i++)
            args->tensor_scale[i] = (float)draw_scale(hard, random);
}

void image_refer(const struct image *image)
{
    if (image->action == ACTION_QUANTISE)
        reference_quantise(&image->args);
    else if (image->action == ACTION_DEQUANTISE)
        reference_dequantise(&image->args);
    else
        reference_pack(&image->args, image->packed);
}
