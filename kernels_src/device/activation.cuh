// Activations, to within a few units in the last place of their argument. NaN stays NaN.
#pragma once

#include "device/element.cuh"
#include "device/power.cuh"

constexpr double LOG2_E = 1.4426950408889634;

// 1 / (1 + 2^x), which is sigmoid(-x / LOG2_E).
inline float falling_step(float x)
{
    return reciprocal(1 + power_of_two(x));
}

inline double falling_step(double x)
{
    return 1 / (1 + exp2(x));
}

// x times a share of it, which is 0 long before x is minus infinity, and NaN if x is.
template <class T>
inline T share_of(T x, T share)
{
    constexpr T far_below = -4096;
    return rounded_product(fmax(x, far_below), share);
}

template <class T>
inline T relu(T x)
{
    return x < 0 ? 0 : x;
}

template <class T>
inline T silu(T x)
{
    return share_of(x, falling_step(x * T(-LOG2_E)));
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
    constexpr double linear = -LOG2_E * 1.5957691216057308; // twice the root of 2 / pi
    constexpr double cubic = linear * 0.044715;
    return share_of(x, falling_step(x * (T(linear) + T(cubic) * (x * x))));
}
