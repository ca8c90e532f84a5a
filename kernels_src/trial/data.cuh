// Elements of a type that is an argument, and seeded values for them. Only trials use this file, so
// a reference shares no conversion with the kernels that it checks.
#pragma once

#include "device/integers.cuh"
#include "trial/data.h"

// An element of any type.
using Bits = u64;

// An f16's magnitude, shifted into a float's place, is too small by this factor.
constexpr int F16_SHIFT = 13;
constexpr float F16_SCALE = 0x1p112f;
constexpr u32 F16_SIGN = 0x8000;
constexpr u32 F16_EXPONENT = 0x7c00;

// The same for e4m3. An e5m2 is an f16's upper byte.
constexpr int E4M3_SHIFT = 20;
constexpr float E4M3_SCALE = 0x1p120f;
constexpr u32 E4M3_SIGN = 0x80;

constexpr int bytes_of(int type)
{
    return type >= TRIAL_I8 ? 1 : type == TRIAL_F64 ? 8 : type >= TRIAL_F32 ? 4 : 2;
}

inline Bits load(const void *data, i64 index, int type)
{
    if (type == TRIAL_F64)
        return static_cast<const u64 *>(data)[index];
    if (type >= TRIAL_I8)
        return static_cast<const unsigned char *>(data)[index];
    if (type >= TRIAL_F32)
        return static_cast<const u32 *>(data)[index];
    return static_cast<const u16 *>(data)[index];
}

inline void store(void *data, i64 index, int type, Bits bits)
{
    if (type == TRIAL_F64)
        static_cast<u64 *>(data)[index] = bits;
    else if (type >= TRIAL_I8)
        static_cast<unsigned char *>(data)[index] = bits & 0xff;
    else if (type >= TRIAL_F32)
        static_cast<u32 *>(data)[index] = u32(bits);
    else
        static_cast<u16 *>(data)[index] = u16(bits);
}

union Double {
    Bits bits;
    double value;
};

// Of a floating type of 16 bits or more. An infinite f16 comes out as NaN, which is as wrong.
inline double value_of(Bits bits, int type)
{
    u32 word = u32(bits);
    if (type == TRIAL_F64)
        return Double{bits}.value;
    if (type != TRIAL_F16)
        return __uint_as_float(type == TRIAL_BF16 ? word << 16 : word);
    if ((word & F16_EXPONENT) == F16_EXPONENT)
        return __uint_as_float(~0u);
    return F16_SCALE * __uint_as_float((word & F16_SIGN) << 16 | (word & ~F16_SIGN) << F16_SHIFT);
}

// The same for any type. FP8 values are a trial's own, and so are finite.
inline double any_value_of(Bits bits, int type)
{
    u32 word = u32(bits);
    if (type == TRIAL_I32 || type == TRIAL_I8)
        return type == TRIAL_I8 ? int(word << 24) >> 24 : int(word);
    if (type == TRIAL_E4M3)
        return E4M3_SCALE *
               __uint_as_float((word & E4M3_SIGN) << 24 | (word & ~E4M3_SIGN) << E4M3_SHIFT);
    return type == TRIAL_E5M2 ? value_of(word << 8, TRIAL_F16) : value_of(bits, type);
}

// The finaliser of SplitMix64.
inline u64 scramble(u64 x)
{
    x = (x + 1) * 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

// Box and Muller's method, with the low bits of a double filled in too.
inline Bits random_normal(i64 seed, int type)
{
    constexpr float two_pi = 6.2831853f;
    constexpr int extra_bits = 52 - 23;
    u64 bits = scramble(seed);
    float radius = sqrtf(fabsf(2 * __logf(float((bits >> 40) + 1) * 0x1p-24f)));
    float value = radius * __cosf(two_pi * float(bits & 0xffffff) * 0x1p-24f);
    u32 word = __float_as_uint(value);
    if (type == TRIAL_F64) {
        Double wide;
        wide.value = value;
        return value == 0 ? 0 : wide.bits | (bits >> 16 & ((1 << extra_bits) - 1));
    }
    if (type != TRIAL_F16)
        return type == TRIAL_BF16 ? word >> 16 : word;
    return (word >> 16 & F16_SIGN) | __float_as_uint(fabsf(value) * (1 / F16_SCALE)) >> F16_SHIFT;
}

// Normal for a floating type. An i8 has its whole range, and an i32 leaves room for sums.
inline Bits random_element(i64 seed, int type)
{
    constexpr int spare_bits = 11;
    if (type == TRIAL_I8)
        return scramble(seed) & 0xff;
    if (type == TRIAL_I32)
        return u32(int(scramble(seed)) >> spare_bits);
    Bits bits = random_normal(seed, type == TRIAL_E4M3   ? TRIAL_F32
                                    : type == TRIAL_E5M2 ? TRIAL_F16
                                                         : type);
    if (type != TRIAL_E4M3)
        return type == TRIAL_E5M2 ? bits >> 8 : bits;
    float size = fabsf(__uint_as_float(u32(bits))) * (1 / E4M3_SCALE);
    return (bits >> 24 & E4M3_SIGN) | __float_as_uint(size) >> E4M3_SHIFT;
}

template <class Visit>
inline void for_each_index(i64 count, Visit visit)
{
#pragma unroll 1
    for (i64 i = i64(blockIdx.x) * TRIAL_THREADS + threadIdx.x; i < count;
         i += i64(gridDim.x) * TRIAL_THREADS)
        visit(i);
}

template <class T>
inline void add_over_warp(T *total, T value)
{
    for (int gap = WARP / 2; gap > 0; gap /= 2)
        value += __shfl_down_sync(ALL_LANES, value, gap);
    if (threadIdx.x % WARP == 0 && value != 0)
        atomicAdd(total, value);
}
