// Arithmetic on two f16 or bf16 elements in one register, for sm_80 and later. Subnormals are kept.
#pragma once

#include "device/element.cuh"

constexpr int MANTISSA_BITS = DTYPE == DTYPE_F16 ? 10 : 7;
constexpr u32 EXPONENT_BIAS = DTYPE == DTYPE_F16 ? 15 : 127;
constexpr u32 BOTH = 0x10001; // times an element's bits

inline u32 pair_fma(u32 a, u32 b, u32 c)
{
    u32 result;
    asm("fma.rn." PTX_TYPE "x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
    return result;
}

inline u32 pair_product(u32 a, u32 b)
{
    constexpr u32 minus_zero = 0x8000;
    return pair_fma(a, b, minus_zero * BOTH);
}

inline u32 pair_difference(u32 a, u32 b)
{
    constexpr u32 minus_one = 0x8000 | EXPONENT_BIAS << MANTISSA_BITS;
    return pair_fma(b, minus_one * BOTH, a);
}

// The values of smaller floats with this exponent bias, whose bits lie where the mantissas meet.
template <u32 BIAS_OF_BITS>
inline u32 rebias(u32 bits)
{
    return pair_product(bits, ((2 * EXPONENT_BIAS - BIAS_OF_BITS) << MANTISSA_BITS) * BOTH);
}

// One element in both places. ptxas folds this into the instruction that uses it.
inline u32 spread(u32 pair, int element)
{
    u32 both;
    if (element == 0)
        asm("{ .reg .b16 a, b; mov.b32 {a, b}, %1; mov.b32 %0, {a, a}; }" : "=r"(both) : "r"(pair));
    else
        asm("{ .reg .b16 a, b; mov.b32 {a, b}, %1; mov.b32 %0, {b, b}; }" : "=r"(both) : "r"(pair));
    return both;
}

// bits & KEPT | OTHERS in one instruction, of which the compiler would make two.
template <u32 KEPT, u32 OTHERS>
inline u32 select_or(u32 bits)
{
    u32 result;
    asm("lop3.b32 %0, %1, %2, %3, 0xea;" : "=r"(result) : "r"(bits), "n"(KEPT), "n"(OTHERS));
    return result;
}
