// For data that passes through once: moves that leave the L2 first, and moves between running
// blocks.
#pragma once

#include "device/integers.cuh"

inline uint4 load_streamed(const void *address)
{
    uint4 v;
    asm volatile("ld.global.cs.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                 : "l"(address)
                 : "memory");
    return v;
}

inline void stream_if(void *address, uint4 words, bool inside)
{
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %5, 0; @p st.global.cs.v4.u32 [%0], {%1, %2, %3, %4}; }" ::
            "l"(address),
        "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w), "r"(u32(inside))
        : "memory");
}

// Each word is whole and reaches the other blocks, but in no order with other accesses.
inline void store_relaxed(uint4 *address, uint4 words)
{
    asm volatile("st.relaxed.gpu.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(address),
                 "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w)
                 : "memory");
}

inline uint4 load_relaxed(const uint4 *address)
{
    uint4 v;
    asm volatile("ld.relaxed.gpu.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                 : "l"(address)
                 : "memory");
    return v;
}
