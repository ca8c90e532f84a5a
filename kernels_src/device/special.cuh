// The special-function unit.
#pragma once

// 2^x in one instruction. Results too small to be normal are 0.
inline float fast_exp2(float x)
{
    float power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
    return power;
}
