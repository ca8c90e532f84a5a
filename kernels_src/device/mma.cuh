// The warp-level tensor-core product for 16-bit elements, and moves of its fragments.
#pragma once

#include "device/element.cuh"

// sums (16 x 8) += a (16 x 16) times b (16 x 8). With g = lane / 4, a0 and a2 hold row g, a1 and a3
// hold row g + 8, and b0 and b1 hold column g. a0, a1 and b0 share their k, as do the others.
inline void mma_16x8x16(float *sums, u32 a0, u32 a1, u32 a2, u32 a3, u32 b0, u32 b1)
{
    asm("mma.sync.aligned.m16n8k16.row.col.f32." PTX_TYPE "." PTX_TYPE ".f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
}

// Sixteen bytes of global memory, straight into fragments.
inline uint4 load_or_zero(const void *address, bool inside)
{
    uint4 v = {};
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %5, 0;\n"
                 "@p ld.global.v4.u32 {%0, %1, %2, %3}, [%4]; }"
                 : "+r"(v.x), "+r"(v.y), "+r"(v.z), "+r"(v.w)
                 : "l"(address), "r"(u32(inside))
                 : "memory");
    return v;
}

// Without the branch that the compiler would put around it.
inline void store_if(u32 *address, u32 value, bool inside)
{
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %2, 0; @p st.global.u32 [%0], %1; }" ::"l"(address),
        "r"(value), "r"(u32(inside))
        : "memory");
}

// An 8 x 8 matrix of which lane 4g + q holds elements 2q and 2q + 1 of row g.
inline u32 transpose_matrix(u32 pair)
{
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(pair));
    return pair;
}
