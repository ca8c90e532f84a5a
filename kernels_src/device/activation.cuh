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

constexpr float FAR_OUT = 4096; // where every activation has long been 0 or x

// x times a share of it, which is 0 long before x is minus infinity, and NaN if x is.
template <class T>
inline T share_of(T x, T share)
{
    return rounded_product(fmax(x, T(-FAR_OUT)), share);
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

// Half the instructions of erf. The normal distribution's tail beyond |x| is 2 to the power of a
// polynomial, whose error in the tail was minimised, to 2^-24. It falls without end.
inline float gelu(float x)
{
    constexpr float terms[] = {2.47086718e-5f,  -1.24779486e-4f, -2.65008217e-4f, 7.20424484e-3f,
                               -5.25753945e-2f, -0.459188044f,   -1.15110683f,    -1};
    float exponent = -1.46735499e-6f;
#pragma unroll
    for (float term : terms)
        exponent = fmaf(exponent, fabsf(x), term);
    return fmaf(-fminf(fabsf(x), FAR_OUT), power_of_two(exponent), fmaxf(x, 0));
}

// (1 + tanh(u)) / 2 is sigmoid(2u), which keeps its accuracy in the tail.
template <class T>
inline T gelu_tanh(T x)
{
    constexpr double linear = -LOG2_E * 1.5957691216057308; // twice the root of 2 / pi
    constexpr double cubic = linear * 0.044715;
    return share_of(x, falling_step(x * (T(linear) + T(cubic) * (x * x))));
}
