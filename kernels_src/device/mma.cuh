// The warp-level tensor-core product: sums (16 x 8) += a (16 x k) times b (k x 8), where k is 16
// for 16-bit elements and otherwise 8.
//
// With g = lane / 4 and q = lane % 4: a0 and a2 hold row g, a1 and a3 hold row g + 8, and b0 and b1
// hold column g. a0, a1 and b0 lie in the first half of k, at q or, in pairs, at 2q. The sums are
// columns 2q and 2q + 1 of row g, then of row g + 8.
#pragma once

#include "device/element.cuh"

constexpr int MMA_K = ELEMENT_BYTES == 2 ? 16 : 8;

inline void mma(float *sums, u32 a0, u32 a1, u32 a2, u32 a3, u32 b0, u32 b1)
{
#if DTYPE == DTYPE_F16 || DTYPE == DTYPE_BF16
#define MMA_SHAPE "m16n8k16"
#else
#define MMA_SHAPE "m16n8k8"
#endif
    asm("mma.sync.aligned." MMA_SHAPE ".row.col.f32." PTX_TYPE "." PTX_TYPE ".f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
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
