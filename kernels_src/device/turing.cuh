// sm_75's tensor-core product, for f16 only. It is half of device/mma.cuh's: k is 8.
#pragma once

#include "device/integers.cuh"

inline void mma_16x8x8(float *sums, u32 a0, u32 a1, u32 b)
{
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a0), "r"(a1), "r"(b));
}
