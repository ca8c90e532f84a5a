#include "codes.h"

#include <math.h>

#include "support/element.h"

enum { FP8_SIGN = 0x80, E4M3_NAN = 0x7f, E5M2_INFINITY = 0x7c, E2M1_SIGN = 8 };

int code_bytes(jit_dtype dtype)
{
    return dtype == JIT_I32 ? 4 : dtype > JIT_F64 ? 1 : element_bytes(dtype);
}

static double small_float(uint32_t bits, int fraction_bits, int bias)
{
    int field = (int)(bits >> fraction_bits);
    int whole = (field ? 1 << fraction_bits : 0) + (int)(bits % (1U << fraction_bits));
    return ldexp(whole, (field ? field : 1) - bias - fraction_bits);
}

double code_value(jit_dtype dtype, uint32_t bits)
{
    switch (dtype) {
    case JIT_E4M3:
        if (bits % FP8_SIGN == E4M3_NAN)
            return NAN;
        return (bits & FP8_SIGN ? -1 : 1) * small_float(bits % FP8_SIGN, 3, 7);
    case JIT_E5M2: /* the high byte of an f16 */
        return element_decode(JIT_F16, bits << 8);
    case JIT_I8:
        return (int8_t)bits;
    case JIT_I32:
        return (int32_t)bits;
    case JIT_INT4:
        return bits;
    case JIT_NVFP4:
    case JIT_MXFP4:
        return (bits & E2M1_SIGN ? -1 : 1) * small_float(bits % E2M1_SIGN, 1, 1);
    default:
        return element_decode(dtype, bits);
    }
}

uint16_t code_nearest(jit_dtype dtype, double value)
{
    if (dtype == JIT_I8)
        return (uint8_t)lrint(fmax(INT8_MIN, fmin(INT8_MAX, value)));
    if (!is_fp8(dtype))
        return (uint16_t)element_encode(dtype, value);
    int fraction_bits = dtype == JIT_E4M3 ? 3 : 2;
    int lowest = dtype == JIT_E4M3 ? -6 : -14;
    int largest = (dtype == JIT_E4M3 ? E4M3_NAN : E5M2_INFINITY) - 1;
    int exponent = ilogb(fmax(fabs(value), ldexp(1, lowest)));
    int bits = ((exponent - lowest) << fraction_bits) +
               (int)lrint(ldexp(fabs(value), fraction_bits - exponent));
    return (uint16_t)((value < 0 ? FP8_SIGN : 0) | (bits < largest ? bits : largest));
}
