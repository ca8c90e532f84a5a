// Fixed-width integers. The kernels include no CUDA or C++ header, so that they need no toolkit.
#pragma once

using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using i64 = long long;

constexpr int WARP = 32;
constexpr int WARPGROUP = 4 * WARP;
constexpr u32 ALL_LANES = ~0u;

template <class T>
constexpr T smaller(T a, T b)
{
    return a < b ? a : b;
}

template <class T>
constexpr T ceil_div(T a, T b)
{
    return (a + b - 1) / b;
}

template <class T>
constexpr T larger(T a, T b)
{
    return a < b ? b : a;
}

template <bool FIRST, class A, class B>
struct Choice {
    using Type = A;
};

template <class A, class B>
struct Choice<false, A, B> {
    using Type = B;
};

template <bool FIRST, class A, class B>
using Either = typename Choice<FIRST, A, B>::Type;
