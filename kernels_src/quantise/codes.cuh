// Between a format's codes and the numbers that they stand for, before any scale.
//
// Parameters: FORMAT, a value of DTYPE's.
#pragma once

#include "device/fp8.cuh"

constexpr int CODE_BITS = FORMAT >= DTYPE_INT4 ? 4 : 8;
constexpr bool IS_FP4 = FORMAT == DTYPE_NVFP4 || FORMAT == DTYPE_MXFP4;
constexpr int F32_MANTISSA = 23;
constexpr int F32_BIAS = 127;
constexpr u32 F32_EXPONENT = 0x7f800000;
constexpr u32 F32_NAN = 0x7fffffff;
constexpr u32 FP8_NAN = 0x7f;

// A float of a few bits, with subnormals.
template <int EXPONENT, int MANTISSA, int LARGEST_VALUE>
struct Small {
    static constexpr float LARGEST = LARGEST_VALUE;
    static constexpr int OWN_BIAS = (1 << (EXPONENT - 1)) - 1;
    static constexpr int SIGN_PLACE = EXPONENT + MANTISSA;

    // NaN counts as 0.
    static u32 encode_size(float value)
    {
        float size = fminf(fmaxf(fabsf(value), 0), LARGEST);
        float binade =
            fmaxf(__uint_as_float(__float_as_uint(size) & F32_EXPONENT), power(1 - OWN_BIAS));
        // Adding a number whose last place is that of the code does the rounding.
        float coarse = binade * power(F32_MANTISSA - MANTISSA);
        float rounded = size + coarse - coarse;
        return __float_as_uint(rounded * power(OWN_BIAS - F32_BIAS)) >> (F32_MANTISSA - MANTISSA);
    }

    static u32 encode(float value)
    {
        return encode_size(value) | (__float_as_uint(value) >> 31) << SIGN_PLACE;
    }

    // Of a finite code.
    static float decode(u32 code)
    {
        u32 size = code & ((1 << SIGN_PLACE) - 1);
        return __uint_as_float(code >> SIGN_PLACE << 31 | size << (F32_MANTISSA - MANTISSA)) *
               power(F32_BIAS - OWN_BIAS);
    }

    static float power(int exponent)
    {
        return __uint_as_float(u32(exponent + F32_BIAS) << F32_MANTISSA);
    }
};

using E2M1 = Small<2, 1, 6>;
using E4M3 = Small<4, 3, 448>;
using E5M2 = Small<5, 2, 57344>;

// What the largest size under a scale is mapped to.
constexpr float LARGEST_CODE = FORMAT == DTYPE_E4M3   ? E4M3::LARGEST
                               : FORMAT == DTYPE_E5M2 ? E5M2::LARGEST
                               : FORMAT == DTYPE_I8   ? 127
                               : FORMAT == DTYPE_INT4 ? 7
                                                      : E2M1::LARGEST;
constexpr int HIGHEST_NIBBLE = 15;

// The conversion saturates, and makes NaN 0.
inline int round_within(float value, int lowest, int highest)
{
    return min(max(__float2int_rn(value), lowest), highest);
}

// A NaN must have no sign, as none has that the GPU computed.
inline u32 encode(float value, int zero_point)
{
    if (IS_FP4)
        return E2M1::encode(value);
    if (FORMAT == DTYPE_INT4)
        return round_within(value, -zero_point, HIGHEST_NIBBLE - zero_point) + zero_point;
    if (FORMAT == DTYPE_I8)
        return round_within(value, -128, 127) & 0xff;
    return value != value ? FP8_NAN : Either<FORMAT == DTYPE_E4M3, E4M3, E5M2>::encode(value);
}

inline u32 encode_pair(float first, float second, int zero_point)
{
#if __CUDA_ARCH__ >= 890 && (FORMAT == DTYPE_E4M3 || FORMAT == DTYPE_E5M2)
    return saturate_pair(first, second, Stored<FORMAT>{});
#else
    return encode(first, zero_point) + (encode(second, zero_point) << CODE_BITS);
#endif
}

inline float decode(u32 code, int zero_point)
{
    if (IS_FP4)
        return E2M1::decode(code);
    if (FORMAT == DTYPE_INT4)
        return float(int(code) - zero_point);
    return widen(bits_as<StoredByte<FORMAT>>(static_cast<unsigned char>(code)));
}
