// The conversion to FP8 of sm_89 and later.
#pragma once

#include "device/element.cuh"

// To the nearest, and to even on a tie. Sizes beyond the largest become it, and NaN stays NaN.
inline u16 saturate_pair(float first, float second, e4m3)
{
    u16 pair;
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %2, %1;" : "=h"(pair) : "f"(first), "f"(second));
    return pair;
}

inline u16 saturate_pair(float first, float second, e5m2)
{
    u16 pair;
    asm("cvt.rn.satfinite.e5m2x2.f32 %0, %2, %1;" : "=h"(pair) : "f"(first), "f"(second));
    return pair;
}
