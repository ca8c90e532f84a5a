// Stored types and their conversions. `Element` is that of A and B, and `Real` that of their sums.
//
// Parameter: DTYPE, one of the values below.
#pragma once

#include "device/integers.cuh"

#define DTYPE_F32 0
#define DTYPE_TF32 1
#define DTYPE_F16 2
#define DTYPE_BF16 3
#define DTYPE_F64 4
#define DTYPE_TF32X3 5

struct f16 {
    u16 bits;
};

struct bf16 {
    u16 bits;
};

template <int TYPE>
using Stored = Either<TYPE == DTYPE_F16, f16,
                      Either<TYPE == DTYPE_BF16, bf16, Either<TYPE == DTYPE_F64, double, float>>>;

using Element = Stored<DTYPE>;
using Real = Either<DTYPE == DTYPE_F64, double, float>;
constexpr int ELEMENT_BYTES = sizeof(Element);

// As the tensor cores' instructions spell it.
#if DTYPE == DTYPE_F16
#define PTX_TYPE "f16"
#elif DTYPE == DTYPE_BF16
#define PTX_TYPE "bf16"
#else
#define PTX_TYPE "tf32"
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
using Quad = Run<Real, QUAD>;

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
