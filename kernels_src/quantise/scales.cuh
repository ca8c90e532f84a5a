// Each format's scales: how they are chosen, stored, read and divided by.
//
// Parameters: SCALE_DTYPE and ZERO_POINTS for INT4, and TENSOR_SCALE for NVFP4.
#pragma once

#include "quantise/matrix.cuh"

using StoredScale =
    Either<FORMAT == DTYPE_INT4, Stored<SCALE_DTYPE>, Either<IS_FP4, unsigned char, float>>;

constexpr float LEAST_NORMAL = 0x1p-126f;
constexpr u32 E8M0_NAN = 0xff;

// How far some finite values reach above and below 0. Without zero points, `above` covers both.
struct Range {
    float above = 0, below = 0;
    bool has_nan = false;

    void add(float value)
    {
        has_nan |= value != value;
        if (fabsf(value) < __uint_as_float(F32_EXPONENT)) {
            above = fmaxf(above, ZERO_POINTS ? value : fabsf(value));
            below = ZERO_POINTS ? fmaxf(below, -value) : 0;
        }
    }
};

inline float tensor_scale(const quantise_call &call)
{
    return TENSOR_SCALE == TENSOR_SCALE_NONE ? 1 : call.tensor_scale[own_matrix()];
}

template <class T>
inline T narrow_scale(float scale)
{
    constexpr bool is_f16 = SCALE_DTYPE == DTYPE_F16;
    T stored;
    narrow(fminf(fmaxf(scale, is_f16 ? 0x1p-24f : LEAST_NORMAL), is_f16 ? 65504 : 0x1.fep127f),
           stored);
    return stored;
}

// A computed scale is never 0, so that a group of zeros gets codes for 0.
inline StoredScale choose_scale(const quantise_call &call, Range range)
{
#if FORMAT == DTYPE_MXFP4
    constexpr int top_exponent = 2; // e2m1's
    int exponent = int(__float_as_uint(range.above) >> F32_MANTISSA);
    return range.has_nan ? E8M0_NAN : max(exponent - top_exponent, 0);
#elif FORMAT == DTYPE_NVFP4
    u32 code = E4M3::encode_size(range.above / LARGEST_CODE / tensor_scale(call));
    return range.has_nan ? FP8_NAN : max(code, 1u);
#elif FORMAT == DTYPE_INT4
    return narrow_scale<StoredScale>(ZERO_POINTS ? (range.above + range.below) / HIGHEST_NIBBLE
                                                 : range.above / LARGEST_CODE);
#else
    return fmaxf(range.above / LARGEST_CODE, LEAST_NORMAL);
#endif
}

inline float factor_of(const quantise_call &call, StoredScale stored)
{
#if FORMAT == DTYPE_MXFP4
    return stored == 0
               ? LEAST_NORMAL / 2
               : __uint_as_float(stored == E8M0_NAN ? F32_NAN : u32(stored) << F32_MANTISSA);
#elif FORMAT == DTYPE_NVFP4
    return widen(e4m3{static_cast<unsigned char>(stored & FP8_NAN)}) * tensor_scale(call);
#else
    return widen(stored);
#endif
}

struct Scale {
    float factor = 1;
    int zero_point = USUAL_ZERO_POINT;

    static Scale load(const quantise_call &call, Place place)
    {
        if (SHARING == SHARE_NOTHING || place.count == 0)
            return {};
        i64 index = place.scale(call);
        return {factor_of(call, static_cast<const StoredScale *>(call.scales.data)[index]),
                ZERO_POINTS ? call.zero_points[index] & HIGHEST_NIBBLE : USUAL_ZERO_POINT};
    }

    static Scale compute(const quantise_call &call, Range range, i64 index, bool stores)
    {
        StoredScale stored = choose_scale(call, range);
        Scale scale = {factor_of(call, stored)};
        if (ZERO_POINTS)
            scale.zero_point = round_within(range.below / scale.factor, 0, HIGHEST_NIBBLE);
        if (stores)
            static_cast<StoredScale *>(call.scales.data)[index] = stored;
        if (stores && ZERO_POINTS)
            call.zero_points[index] = scale.zero_point;
        return scale;
    }
};

// Division by a divisor that serves many times. A product with its reciprocal, corrected once by
// the remainder, is the rounded quotient: without the correction, ties would fall either way.
class Divisor
{
  public:
    explicit Divisor(float value) : value(value), inverse(1 / value)
    {
    }

    // Within these bounds no remainder that matters underflows.
    bool is_quick() const
    {
        return value >= 0x1p-60f && value <= 0x1p60f;
    }

    float divide_quickly(float dividend) const
    {
        constexpr float saturated = 0x1p20f;
        float quotient = dividend * inverse;
        if (FORMAT == DTYPE_MXFP4) // a power of two
            return quotient;
        // In this order of signs, -0 stays -0.
        float corrected = fmaf(-fmaf(quotient, value, -dividend), inverse, quotient);
        return fabsf(quotient) < saturated ? corrected : quotient;
    }

  private:
    float value, inverse;
};
