#include "rounding.h"

#include <math.h>

#include "reference.h"
#include "support/gpu.h"

#define NEVER UINT32_MAX

static const struct row {
    jit_dtype format;
    unsigned code;
    uint32_t value, least;
} table[] = {
#include "rounding.inc"
};

static unsigned sign_of(jit_dtype format)
{
    return format >= JIT_NVFP4 ? 0x8 : 0x80;
}

static const struct row *rows_of(jit_dtype format)
{
    const struct row *row = table;
    while (row->format != (format == JIT_MXFP4 ? JIT_NVFP4 : format))
        row++;
    return row;
}

float rounding_value(jit_dtype format, unsigned code)
{
    float size = (float)element_decode(JIT_F32, rows_of(format)[code % sign_of(format)].value);
    return code & sign_of(format) ? -size : size;
}

unsigned rounding_code(jit_dtype format, float value)
{
    if (isnan(value))
        return format >= JIT_NVFP4 ? 0 : 0x7f;
    const struct row *rows = rows_of(format);
    uint64_t size = element_encode(JIT_F32, fabsf(value));
    unsigned code = sign_of(format) - 1;
    while (rows[code].least > size)
        code--;
    return code | (signbit(value) ? sign_of(format) : 0);
}

static void append(unsigned char *inputs, int64_t *count, jit_dtype dtype, uint64_t bits)
{
    memcpy(inputs + (*count)++ * element_bytes(dtype), &bits, (size_t)element_bytes(dtype));
}

unsigned char *rounding_inputs(jit_dtype format, jit_dtype dtype, int64_t *count)
{
    enum { HALVES = 1 << 16, REACH = 2 };
    const uint32_t minus = 1U << 31;
    unsigned char *inputs = host_allocate(HALVES, 3 * sizeof(float));
    *count = 0;
    for (uint32_t bits = 0; bits < HALVES; bits++) {
        append(inputs, count, dtype, dtype == JIT_F32 ? bits << 16 : bits);
        if (dtype == JIT_F32)
            append(inputs, count, dtype, element_encode(dtype, element_decode(JIT_F16, bits)));
    }
    const struct row *rows = rows_of(format);
    for (unsigned code = 0; dtype == JIT_F32 && code < sign_of(format); code++) {
        for (int offset = -REACH; offset <= REACH; offset++) {
            append(inputs, count, dtype, rows[code].value + offset);
            append(inputs, count, dtype, rows[code].least + offset);
            append(inputs, count, dtype, (rows[code].value + offset) ^ minus);
            append(inputs, count, dtype, (rows[code].least + offset) ^ minus);
        }
    }
    return inputs;
}
