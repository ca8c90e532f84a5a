// The special function unit, to two units in the last place. Subnormal results are 0.
#pragma once

#define MINUS_INFINITY __uint_as_float(0xff800000)

inline float power_of_two(float x)
{
    float power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
    return power;
}

inline float reciprocal(float x)
{
    float inverse;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(x));
    return inverse;
}
