// The warp-level tensor-core product: sums (16 x 8) += a (16 x k) times b (k x 8), where k is 32
// for 8-bit elements, 16 for 16-bit ones and otherwise 8.
//
// With g = lane / 4 and q = lane % 4: a0 and a2 hold row g, a1 and a3 hold row g + 8, and b0 and b1
// hold column g. a0, a1 and b0 lie in the first half of k, at q, in pairs at 2q, or in fours at 4q.
// The sums are columns 2q and 2q + 1 of row g, then of row g + 8.
#pragma once

#include "device/element.cuh"

constexpr int MMA_K = ELEMENT_BYTES <= 2 ? 32 / ELEMENT_BYTES : 8;

// Only sm_89, and sm_120 and later, multiply FP8 here, and they need NVRTC 12.4. Elsewhere `mma`
// takes f16: see widen_fp8. On Hopper and sm_100 ptxas would emulate the FP8 forms, with more
// registers.
#if (__CUDA_ARCH__ == 890 || __CUDA_ARCH__ >= 1200) &&                                             \
    __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1204
#define MMA_WIDENS_FP8 0
#else
#define MMA_WIDENS_FP8 IS_FP8
#endif

#if MMA_WIDENS_FP8
#define MMA_FORM "m16n8k16.row.col.f32.f16.f16"
#elif IS_FP8 || DTYPE == DTYPE_I8
#define MMA_FORM "m16n8k32.row.col." PTX_SUM "." PTX_TYPE "." PTX_TYPE_B
#elif DTYPE == DTYPE_F16 || DTYPE == DTYPE_BF16
#define MMA_FORM "m16n8k16.row.col.f32." PTX_TYPE "." PTX_TYPE
#else
#define MMA_FORM "m16n8k8.row.col.f32.tf32.tf32"
#endif

inline void mma(Either<DTYPE == DTYPE_I8, int, float> *sums, u32 a0, u32 a1, u32 a2, u32 a3, u32 b0,
                u32 b1)
{
    asm("mma.sync.aligned." MMA_FORM "." PTX_SUM " "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : SUM_OPERAND(sums[0]), SUM_OPERAND(sums[1]), SUM_OPERAND(sums[2]), SUM_OPERAND(sums[3])
        : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
}

// Four FP8 values as two pairs of f16, exactly.
template <int TYPE>
inline uint2 widen_fp8(u32 four)
{
    if constexpr (TYPE == DTYPE_E5M2)
        return {__byte_perm(0, four, 0x5140), __byte_perm(0, four, 0x7362)};
#if __CUDA_ARCH__ >= 900
    uint2 pairs;
    asm("{ .reg .b16 a, b; mov.b32 {a, b}, %2;\n"
        "cvt.rn.f16x2.e4m3x2 %0, a; cvt.rn.f16x2.e4m3x2 %1, b; }"
        : "=r"(pairs.x), "=r"(pairs.y)
        : "r"(four));
#else
    // An e4m3's bits move down by one, to make room for a fifth bit of the exponent. Only NaN sets
    // it.
    constexpr u32 each = 0x01010101;
    constexpr u32 signs = 0x80 * each;
    u32 nans = ((four & ~signs) + each) & signs;
    u32 high = (four & signs) | (nans | (four & 0x7e * each)) >> 1;
    u32 low = four << 7 & signs;
    uint2 pairs = {__byte_perm(low, high, 0x5140), __byte_perm(low, high, 0x7362)};
    constexpr u32 bias_gaps = 0x5c005c00; // 2^8 twice
    asm("mul.rn.f16x2 %0, %0, %2; mul.rn.f16x2 %1, %1, %2;"
        : "+r"(pairs.x), "+r"(pairs.y)
        : "r"(bias_gaps));
#endif
    return pairs;
}

inline void mma_8x8x4(double *sums, double a, double b)
{
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(sums[0]), "+d"(sums[1])
        : "d"(a), "d"(b));
}

inline void mma(double *sums, double a0, double a1, double a2, double a3, double b0, double b1)
{
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(a0), "d"(a1), "d"(a2), "d"(a3), "d"(b0), "d"(b1));
#else
    mma_8x8x4(sums, a0, b0);
    mma_8x8x4(sums + 2, a1, b0);
    mma_8x8x4(sums, a2, b1);
    mma_8x8x4(sums + 2, a3, b1);
#endif
}
