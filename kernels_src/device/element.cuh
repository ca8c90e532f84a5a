// Stored types and their conversions. `Element` is that of A and B, `Sum` that of their sums, and
// `Real` that of the arithmetic on those.
//
// Parameters: DTYPE, one of the values below, and DTYPE_B if B's differs.
#pragma once

#include "device/integers.cuh"

#define DTYPE_F32 0
#define DTYPE_TF32 1
#define DTYPE_F16 2
#define DTYPE_BF16 3
#define DTYPE_F64 4
#define DTYPE_TF32X3 5
#define DTYPE_E4M3 6
#define DTYPE_E5M2 7
#define DTYPE_I8 8
#define DTYPE_I32 9
#define DTYPE_INT4 10
#define DTYPE_NVFP4 11
#define DTYPE_MXFP4 12

#ifndef DTYPE_B
#define DTYPE_B DTYPE
#endif
#define IS_FP8 (DTYPE == DTYPE_E4M3 || DTYPE == DTYPE_E5M2)
#define IS_PACKED (DTYPE_B >= DTYPE_INT4)

struct f16 {
    u16 bits;
};

struct bf16 {
    u16 bits;
};

struct e4m3 {
    unsigned char bits;
};

struct e5m2 {
    unsigned char bits;
};

template <int TYPE>
using StoredByte = Either<TYPE == DTYPE_E4M3, e4m3, Either<TYPE == DTYPE_E5M2, e5m2, signed char>>;

template <int TYPE>
using StoredWide = Either<TYPE == DTYPE_F64, double, Either<TYPE == DTYPE_I32, int, float>>;

template <int TYPE>
using Stored = Either<
    TYPE == DTYPE_F16, f16,
    Either<TYPE == DTYPE_BF16, bf16,
           Either<TYPE >= DTYPE_E4M3 && TYPE <= DTYPE_I8, StoredByte<TYPE>, StoredWide<TYPE>>>>;

using Element = Stored<DTYPE>;
using Real = Either<DTYPE == DTYPE_F64, double, float>;
using Sum = Either<DTYPE == DTYPE_I8, int, Real>;
constexpr int ELEMENT_BYTES = sizeof(Element);

// As the tensor cores' instructions spell it.
#if DTYPE == DTYPE_F16
#define PTX_TYPE "f16"
#elif DTYPE == DTYPE_BF16
#define PTX_TYPE "bf16"
#elif DTYPE == DTYPE_E4M3
#define PTX_TYPE "e4m3"
#elif DTYPE == DTYPE_E5M2
#define PTX_TYPE "e5m2"
#elif DTYPE == DTYPE_I8
#define PTX_TYPE "s8"
#else
#define PTX_TYPE "tf32"
#endif

#if DTYPE_B == DTYPE_E4M3
#define PTX_TYPE_B "e4m3"
#elif DTYPE_B == DTYPE_E5M2
#define PTX_TYPE_B "e5m2"
#else
#define PTX_TYPE_B PTX_TYPE
#endif

// A sum's type there, and as an operand of asm.
#if DTYPE == DTYPE_I8
#define PTX_SUM "s32"
#define SUM_OPERAND "+r"
#else
#define PTX_SUM "f32"
#define SUM_OPERAND "+f"
#endif

// Neighbours in memory that move as one.
template <class T, int COUNT>
struct alignas(smaller<int>(16, COUNT * sizeof(T))) Run {
    T at[COUNT];

    void operator+=(const Run &term)
    {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            at[i] += term.at[i];
    }
};

constexpr int QUAD = 4;
using Quad = Run<Sum, QUAD>;

template <class To, class From>
inline To bits_as(From value)
{
    static_assert(sizeof(To) == sizeof(From));
    union {
        From from;
        To to;
    } both = {value};
    return both.to;
}

inline float widen(f16 value)
{
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
    return wide;
}

inline float widen(bf16 value)
{
    return __uint_as_float(u32(value.bits) << 16);
}

inline float widen(e5m2 value)
{
    return widen(f16{u16(value.bits << 8)});
}

// Its exponent and mantissa, read as an f16's, are too small by the difference of the biases.
inline float widen(e4m3 value)
{
    constexpr u32 nan = 0x7f;
    u32 size = value.bits & nan;
    return 0x1p8f * widen(f16{u16((value.bits & ~nan) << 8 | (size == nan ? 0x7fff : size << 7))});
}

inline float widen(signed char value)
{
    return value;
}

inline float widen(int value)
{
    return float(value);
}

inline float widen(float value)
{
    return value;
}

inline double widen(double value)
{
    return value;
}

// These round to the nearest, and to even on a tie.
inline void narrow(float value, f16 &to)
{
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(to.bits) : "f"(value));
}

inline void narrow(float value, bf16 &to)
{
#if __CUDA_ARCH__ >= 800
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(to.bits) : "f"(value));
#else
    constexpr u16 quiet_nan = 0x7fff;
    u32 bits = __float_as_uint(value);
    to.bits = value != value ? quiet_nan : u16((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
#endif
}

inline void narrow(Real value, Real &to)
{
    to = value;
}

// Two neighbouring 16-bit elements in one register.
inline u32 narrow_pair(float first, float second, f16)
{
    u32 pair;
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));
    return pair;
}

inline u32 narrow_pair(float first, float second, bf16)
{
    u32 pair;
    asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));
    return pair;
}

template <class T, int COUNT>
inline Run<T, COUNT> narrow_run(Run<Real, COUNT> values)
{
    if constexpr (sizeof(T) == 2 && COUNT % 2 == 0 && __CUDA_ARCH__ >= 800) {
        Run<u32, COUNT / 2> pairs;
#pragma unroll
        for (int i = 0; i < COUNT / 2; i++)
            pairs.at[i] = narrow_pair(values.at[2 * i], values.at[2 * i + 1], T{});
        return bits_as<Run<T, COUNT>>(pairs);
    } else {
        Run<T, COUNT> rounded;
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            narrow(values.at[i], rounded.at[i]);
        return rounded;
    }
}

// A product that the compiler will not fuse with a later sum in one kernel and leave in another.
inline float rounded_product(float a, float b)
{
    return __fmul_rn(a, b);
}

inline double rounded_product(double a, double b)
{
    return __dmul_rn(a, b);
}

// Tensor cores would drop the low 13 bits, and that would bias every sum.
inline u32 round_to_tf32(float value)
{
    u32 bits;
#if __CUDA_ARCH__ >= 900
    asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
#else
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
#endif
    return bits;
}

// Two tf32 values whose sum has 22 or more of a float's 24 bits. The high part stays finite, so
// that the largest floats do not overflow.
struct Tf32Parts {
    u32 high, low;

    explicit Tf32Parts(float value)
    {
        constexpr float largest = 0x1.ffcp127f;
        constexpr u32 half = 1 << 12; // of tf32's last place
        high = (__float_as_uint(fmaxf(-largest, fminf(value, largest))) + half) & -(2 * half);
        // At most its last bit is beyond tf32, so rounding it would gain nothing.
        low = __float_as_uint(value - __uint_as_float(high));
    }
};
