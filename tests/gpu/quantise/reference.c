#include "reference.h"

#include <float.h>
#include <math.h>

#include "jit/numbers.h"

struct small {
    int mantissa_bits, lowest_exponent;
    unsigned sign;
    float largest;
};

static struct small small_of(jit_dtype format)
{
    if (format == JIT_E4M3)
        return (struct small){3, -6, 0x80, 448};
    return format == JIT_E5M2 ? (struct small){2, -14, 0x80, 57344} : (struct small){1, 0, 0x8, 6};
}

unsigned reference_encode(jit_dtype format, float value)
{
    struct small small = small_of(format);
    if (isnan(value))
        return is_4_bit(format) ? 0 : 0x7f;
    float size = fminf(fabsf(value), small.largest);
    int exponent =
        size == 0 ? small.lowest_exponent : (int)max64(ilogbf(size), small.lowest_exponent);
    return (signbit(value) ? small.sign : 0) +
           ((unsigned)(exponent - small.lowest_exponent) << small.mantissa_bits) +
           (unsigned)rintf(ldexpf(size, small.mantissa_bits - exponent));
}

float reference_decode(jit_dtype format, unsigned code)
{
    struct small small = small_of(format);
    int steps = 1 << small.mantissa_bits;
    int field = (int)(code % small.sign) / steps;
    int mantissa = (int)code % steps;
    float size = ldexpf((float)(field ? steps + mantissa : mantissa),
                        (field ? field - 1 : 0) + small.lowest_exponent - small.mantissa_bits);
    if (size > small.largest)
        size = mantissa ? NAN : INFINITY;
    return code & small.sign ? -size : size;
}

struct sides reference_group(const jit_quantise_args *args)
{
    jit_dtype format = args->codes.dtype;
    if (format == JIT_INT4)
        return (struct sides){1, args->group ? args->group : args->columns};
    if (is_4_bit(format))
        return (struct sides){1, format == JIT_NVFP4 ? 16 : 32};
    if (args->per >= JIT_PER_1X128)
        return (struct sides){args->per == JIT_PER_1X128 ? 1 : 128, 128};
    return (struct sides){args->per == JIT_PER_ROW ? 1 : args->rows, args->columns};
}

struct sides reference_scales(const jit_quantise_args *args)
{
    struct sides group = reference_group(args);
    return (struct sides){ceil_div(args->rows, group.rows), ceil_div(args->columns, group.columns)};
}

int reference_scale_bytes(jit_dtype format)
{
    return format == JIT_INT4 ? 2 : is_4_bit(format) ? 1 : 4;
}

static int64_t index_in(jit_output matrix, struct position at)
{
    return at.matrix * matrix.stride + at.row * matrix.ld + at.column;
}

unsigned char *reference_value_at(const jit_quantise_args *args, struct position at)
{
    return (unsigned char *)args->values.data +
           index_in(args->values, at) * element_bytes(args->values.dtype);
}

static float load_float(jit_dtype dtype, const unsigned char *at)
{
    return (float)element_decode(dtype, element_load(at, element_bytes(dtype)));
}

float reference_value(const jit_quantise_args *args, struct position at)
{
    return load_float(args->values.dtype, reference_value_at(args, at));
}

static unsigned char *code_at(const jit_quantise_args *args, struct position at)
{
    at.column /= is_4_bit(args->codes.dtype) ? 2 : 1;
    return (unsigned char *)args->codes.data + index_in(args->codes, at);
}

unsigned reference_code(const jit_quantise_args *args, struct position at)
{
    unsigned byte = *code_at(args, at);
    return is_4_bit(args->codes.dtype) ? byte >> at.column % 2 * 4 & 15 : byte;
}

int64_t reference_scale_index(const jit_quantise_args *args, struct position at)
{
    struct sides group = reference_group(args);
    jit_output scales = args->scales;
    if (scales_are_a_vector(args))
        scales.ld = 1;
    return index_in(scales,
                    (struct position){at.matrix, at.row / group.rows, at.column / group.columns});
}

static unsigned char *scale_at(const jit_quantise_args *args, struct position at)
{
    return (unsigned char *)args->scales.data +
           reference_scale_index(args, at) * reference_scale_bytes(args->codes.dtype);
}

static float tensor_scale(const jit_quantise_args *args, struct position at)
{
    return args->tensor_scale ? args->tensor_scale[at.matrix] : 1;
}

float reference_factor(const jit_quantise_args *args, struct position at)
{
    if (!args->scales.data)
        return 1;
    const unsigned char *scale = scale_at(args, at);
    if (args->codes.dtype == JIT_MXFP4)
        return *scale == 0xff ? NAN : ldexpf(1, *scale - 127);
    if (args->codes.dtype == JIT_NVFP4)
        return reference_decode(JIT_E4M3, *scale & 0x7f) * tensor_scale(args, at);
    return load_float(args->codes.dtype == JIT_INT4 ? args->scales.dtype : JIT_F32, scale);
}

static float zero_point(const jit_quantise_args *args, struct position at)
{
    return args->zero_points ? (float)args->zero_points[reference_scale_index(args, at)] : 8;
}

static float clamp(float value, float lowest, float highest)
{
    return fminf(fmaxf(value, lowest), highest);
}

struct range {
    float lowest, highest, size; /* of the finite values and 0 */
    bool has_nan;
};

static struct range find_range(const jit_quantise_args *args, struct position first,
                               struct sides sides)
{
    struct range range = {0};
    struct position at = first;
    for (; at.row < min64(first.row + sides.rows, args->rows); at.row++) {
        int64_t end = min64(first.column + sides.columns, args->columns);
        for (at.column = first.column; at.column < end; at.column++) {
            float value = reference_value(args, at);
            range.has_nan |= isnan(value) != 0;
            if (isfinite(value))
                range = (struct range){fminf(range.lowest, value), fmaxf(range.highest, value),
                                       fmaxf(range.size, fabsf(value)), range.has_nan};
        }
    }
    return range;
}

static void choose_int4_scale(const jit_quantise_args *args, struct position at, struct range range)
{
    bool is_f16 = args->scales.dtype == JIT_F16;
    float scale = args->zero_points ? (range.highest - range.lowest) / 15 : range.size / 7;
    element_store(args->scales.dtype,
                  is_f16 ? clamp(scale, 0x1p-24F, 65504) : clamp(scale, FLT_MIN, 0x1.fep127F),
                  scale_at(args, at));
    if (args->zero_points)
        args->zero_points[reference_scale_index(args, at)] =
            (uint8_t)clamp(rintf(-range.lowest / reference_factor(args, at)), 0, 15);
}

static void choose_scale(const jit_quantise_args *args, struct position at)
{
    jit_dtype format = args->codes.dtype;
    struct range range = find_range(args, at, reference_group(args));
    unsigned char *scale = scale_at(args, at);
    if (format == JIT_INT4) {
        choose_int4_scale(args, at, range);
    } else if (format == JIT_MXFP4) {
        *scale = range.has_nan ? 0xff : (uint8_t)max64((int64_t)ilogbf(range.size) - 2 + 127, 0);
    } else if (format == JIT_NVFP4) {
        unsigned code = reference_encode(JIT_E4M3, range.size / 6 / tensor_scale(args, at));
        *scale = range.has_nan ? 0x7f : (uint8_t)max64(code, 1);
    } else {
        float largest = format == JIT_I8 ? 127 : small_of(format).largest;
        element_store(JIT_F32, fmaxf(range.size / largest, FLT_MIN), scale);
    }
}

static void choose_scales(const jit_quantise_args *args, int64_t matrix)
{
    struct position at = {matrix};
    struct sides group = reference_group(args);
    if (args->tensor_scale && !args->given_tensor_scale) {
        struct range range = find_range(args, at, (struct sides){args->rows, args->columns});
        args->tensor_scale[matrix] = fmaxf(range.size / (6 * 448), FLT_MIN);
    }
    for (; at.row < args->rows; at.row += group.rows)
        for (at.column = 0; at.column < args->columns; at.column += group.columns)
            choose_scale(args, at);
}

static void quantise_element(const jit_quantise_args *args, struct position at)
{
    jit_dtype format = args->codes.dtype;
    float quotient = reference_value(args, at) / reference_factor(args, at);
    float whole = isnan(quotient) ? 0 : rintf(quotient);
    unsigned code = format == JIT_I8     ? (unsigned)(int)clamp(whole, -128, 127)
                    : format == JIT_INT4 ? (unsigned)clamp(whole + zero_point(args, at), 0, 15)
                                         : reference_encode(format, quotient);
    unsigned char *byte = code_at(args, at);
    *byte = (unsigned char)(is_4_bit(format) && at.column % 2 ? *byte | code << 4 : code);
}

static void dequantise_element(const jit_quantise_args *args, struct position at)
{
    jit_dtype format = args->codes.dtype;
    unsigned code = reference_code(args, at);
    float number = format == JIT_I8     ? (float)(int8_t)code
                   : format == JIT_INT4 ? (float)code - zero_point(args, at)
                                        : reference_decode(format, code);
    element_store(args->values.dtype, number * reference_factor(args, at),
                  reference_value_at(args, at));
}

static void for_each_element(const jit_quantise_args *args,
                             void (*visit)(const jit_quantise_args *, struct position))
{
    for (struct position at = {0}; at.matrix < args->batch; at.matrix++)
        for (at.row = 0; at.row < args->rows; at.row++)
            for (at.column = 0; at.column < args->columns; at.column++)
                visit(args, at);
}

void reference_quantise(const jit_quantise_args *args)
{
    for (int64_t matrix = 0; args->scales.data && !args->given_scales && matrix < args->batch;
         matrix++)
        choose_scales(args, matrix);
    for_each_element(args, quantise_element);
}

void reference_dequantise(const jit_quantise_args *args)
{
    for_each_element(args, dequantise_element);
}
