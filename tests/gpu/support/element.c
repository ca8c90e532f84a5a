#include "element.h"

#include <math.h>

struct format {
    const char *name;
    int bytes;
    int fraction_bits;
    int lowest_exponent;  /* of a normal number */
    double sum_error;     /* of one addition; tensor cores truncate */
    double product_error; /* where the factors may be rounded */
};

static const struct format formats[] = {
    [JIT_F32] = {"f32", 4, 23, -126, 0x1p-23, 0},
    [JIT_TF32] = {"tf32", 4, 23, -126, 0x1p-23, 0x1p-10},
    [JIT_F16] = {"f16", 2, 10, -14, 0x1p-23, 0},
    [JIT_BF16] = {"bf16", 2, 7, -126, 0x1p-23, 0},
    [JIT_F64] = {"f64", 8, 52, -1022, 0x1p-52, 0},
    [DTYPE_TF32X3] = {"tf32x3", 4, 23, -126, 0x1p-22, 0x1p-20},
};

const char *element_name(jit_dtype dtype)
{
    return formats[dtype].name;
}

int element_bytes(jit_dtype dtype)
{
    return formats[dtype].bytes;
}

jit_dtype element_storage(jit_dtype dtype)
{
    return formats[dtype].bytes == 4 ? JIT_F32 : dtype;
}

jit_dtype element_accumulator(jit_dtype dtype)
{
    return dtype == JIT_F64 ? JIT_F64 : JIT_F32;
}

static uint64_t sign_bit(const struct format *format)
{
    return UINT64_C(1) << (8 * format->bytes - 1);
}

static uint64_t infinity_bits(const struct format *format)
{
    return sign_bit(format) - (UINT64_C(1) << format->fraction_bits);
}

uint64_t element_encode(jit_dtype dtype, double value)
{
    const struct format *format = &formats[dtype];
    uint64_t sign = signbit(value) ? sign_bit(format) : 0;
    if (!isfinite(value))
        return infinity_bits(format) |
               (isnan(value) ? UINT64_C(1) << (format->fraction_bits - 1) : sign);
    if (value == 0)
        return sign;
    int exponent = ilogb(value);
    if (exponent < format->lowest_exponent)
        exponent = format->lowest_exponent;
    /* A normal number's leading 1 carries into the exponent's field. */
    uint64_t bits = ((uint64_t)(exponent - format->lowest_exponent) << format->fraction_bits) +
                    (uint64_t)llrint(ldexp(fabs(value), format->fraction_bits - exponent));
    return sign | (bits < infinity_bits(format) ? bits : infinity_bits(format));
}

double element_decode(jit_dtype dtype, uint64_t bits)
{
    const struct format *format = &formats[dtype];
    double sign = bits & sign_bit(format) ? -1 : 1;
    bits &= sign_bit(format) - 1;
    if (bits >= infinity_bits(format))
        return bits == infinity_bits(format) ? sign * INFINITY : NAN;
    uint64_t field = bits >> format->fraction_bits;
    uint64_t binade = field ? field - 1 : 0;
    return sign * ldexp((double)(bits - (binade << format->fraction_bits)),
                        (int)binade + format->lowest_exponent - format->fraction_bits);
}

double element_round(jit_dtype dtype, double value)
{
    return element_decode(dtype, element_encode(dtype, value));
}

void element_store(jit_dtype dtype, double value, unsigned char *at)
{
    uint64_t bits = element_encode(dtype, value);
    memcpy(at, &bits, (size_t)formats[dtype].bytes);
}

double element_sum_error(jit_dtype dtype, int64_t k)
{
    return formats[dtype].product_error + formats[dtype].sum_error * (8 + 2 * sqrt((double)k));
}

double element_tolerance(jit_dtype dtype, double exact, double error)
{
    const struct format *format = &formats[dtype];
    double size = fmax(fabs(exact) + error, ldexp(1, format->lowest_exponent));
    return error + ldexp(size, -format->fraction_bits - 1);
}
