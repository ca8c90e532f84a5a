// Loads from global memory that say whether the L1 may serve them.
#pragma once

#include "device/element.cuh"

enum class Cache { L1, L2 };

// T has 4, 8 or 16 bytes.
#define CACHED_LOAD(T, policy)                                                                     \
    if constexpr (sizeof(T) == 4) {                                                                \
        u32 v;                                                                                     \
        asm volatile("ld.global." policy ".u32 %0, [%1];" : "=r"(v) : "l"(address));               \
        return bits_as<T>(v);                                                                      \
    } else if constexpr (sizeof(T) == 8) {                                                         \
        u64 v;                                                                                     \
        asm volatile("ld.global." policy ".u64 %0, [%1];" : "=l"(v) : "l"(address));               \
        return bits_as<T>(v);                                                                      \
    } else {                                                                                       \
        uint4 v;                                                                                   \
        asm volatile("ld.global." policy ".v4.u32 {%0, %1, %2, %3}, [%4];"                         \
                     : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)                                  \
                     : "l"(address));                                                              \
        return bits_as<T>(v);                                                                      \
    }

template <class T, Cache NEAREST>
inline T load_through(const void *address)
{
    if constexpr (NEAREST == Cache::L1) {
        CACHED_LOAD(T, "ca")
    } else {
        CACHED_LOAD(T, "cg")
    }
}
