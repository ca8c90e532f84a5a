// Activations, to within a few units in the last place of their argument. NaN stays NaN.
#pragma once

#include "device/integers.cuh"

inline float sigmoid(float x)
{
    constexpr float log2_e = 1.442695041f;
    float power;
    float share;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x * -log2_e));
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(share) : "f"(1 + power));
    return share;
}

inline double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

// x times a share of it, which is 0 long before x is minus infinity.
template <class T>
inline T share_of(T x, T share)
{
    return share == 0 ? 0 : x * share;
}

template <class T>
inline T relu(T x)
{
    return x < 0 ? 0 : x;
}

template <class T>
inline T silu(T x)
{
    return share_of(x, sigmoid(x));
}

template <class T>
inline T gelu(T x)
{
    constexpr T root_half = T(0.7071067811865476);
    return share_of(x, T(0.5) + T(0.5) * erf(x * root_half));
}

// (1 + tanh(u)) / 2 is sigmoid(2u), which keeps its accuracy in the tail.
template <class T>
inline T gelu_tanh(T x)
{
    constexpr T linear = T(1.5957691216057308); // twice the root of 2 / pi
    constexpr T cubic = T(1.5957691216057308 * 0.044715);
    return share_of(x, sigmoid(x * (linear + cubic * x * x)));
}
