// The stored type, `Element`, and the type of its sums, `Real`.
//
// Parameter: DTYPE, one of the values below.
#pragma once

#include "device/integers.cuh"

#define DTYPE_F32 0
#define DTYPE_TF32 1
#define DTYPE_F16 2
#define DTYPE_BF16 3
#define DTYPE_F64 4

#if DTYPE == DTYPE_F16
#define PTX_TYPE "f16"
using Element = u16;
using Real = float;

inline Real widen(Element bits)
{
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

#elif DTYPE == DTYPE_BF16
#define PTX_TYPE "bf16"
using Element = u16;
using Real = float;

inline Real widen(Element bits)
{
    return __uint_as_float(u32(bits) << 16);
}

#else
#if DTYPE == DTYPE_F64
using Element = double;
#else
using Element = float;
#endif
using Real = Element;

inline Real widen(Element value)
{
    return value;
}
#endif

inline void operator+=(float4 &sum, float4 term)
{
    sum = {sum.x + term.x, sum.y + term.y, sum.z + term.z, sum.w + term.w};
}

// Rounds to the nearest, and to even on a tie.
inline Element narrow(Real value)
{
#if DTYPE == DTYPE_BF16 && __CUDA_ARCH__ < 800
    constexpr u16 quiet_nan = 0x7fff;
    u32 bits = __float_as_uint(value);
    return value != value ? quiet_nan : u16((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
#elif defined(PTX_TYPE)
    u16 bits;
    asm("cvt.rn." PTX_TYPE ".f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#else
    return value;
#endif
}

#if defined(PTX_TYPE) && __CUDA_ARCH__ >= 800
// Two neighbouring elements in one register.
inline u32 narrow_pair(float first, float second)
{
    u32 pair;
    asm("cvt.rn." PTX_TYPE "x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));
    return pair;
}

inline float2 widen_pair(u32 pair)
{
    return {widen(u16(pair)), widen(u16(pair >> 16))};
}
#endif
