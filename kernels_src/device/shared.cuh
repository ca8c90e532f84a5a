// Moves between registers and shared memory, the block's own or its cluster's.
#pragma once

#include "device/integers.cuh"

// The 128-byte swizzle repeats every eight rows, so tiles start on such a boundary.
extern __shared__ __align__(1024) unsigned char shared_memory[];

inline u32 shared_address(const void *pointer)
{
    return u32(__cvta_generic_to_shared(pointer));
}

// Where 16-byte piece `piece` of a row lies, in a tile of swizzled 128-byte rows.
constexpr u32 swizzled(u32 row, u32 piece)
{
    return row * 128 + (piece ^ row % 8) * 16;
}

// Four 8 x 8 matrices of 16-bit elements. Lane 8i + r gives the address of row r of matrix i.
template <bool TRANSPOSE>
inline void store_matrices(u32 address, const u32 *r)
{
    if constexpr (TRANSPOSE)
        asm volatile(
            "stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address),
            "r"(r[0]), "r"(r[1]), "r"(r[2]), "r"(r[3])
            : "memory");
    else
        asm volatile(
            "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address),
            "r"(r[0]), "r"(r[1]), "r"(r[2]), "r"(r[3])
            : "memory");
}

template <bool TRANSPOSE>
inline void load_matrices(u32 address, u32 *r)
{
    if constexpr (TRANSPOSE)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
                     : "r"(address)
                     : "memory");
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
                     : "r"(address)
                     : "memory");
}

inline float4 load_shared(u32 address)
{
    float4 v;
    asm volatile("ld.shared.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w)
                 : "r"(address)
                 : "memory");
    return v;
}

inline u16 load_shared_16(u32 address)
{
    u16 bits;
    asm volatile("ld.shared.u16 %0, [%1];" : "=h"(bits) : "r"(address) : "memory");
    return bits;
}

// The addresses of these two come from cluster_address.
inline float4 load_from_cluster(u32 address)
{
    float4 v;
    asm volatile("ld.shared::cluster.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w)
                 : "r"(address)
                 : "memory");
    return v;
}

// The receiver's mbarrier counts the 16 bytes when they land.
inline void send_to_cluster(u32 address, float4 v, u32 barrier)
{
    asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 "
                 "[%0], {%1, %2, %3, %4}, [%5];" ::"r"(address),
                 "f"(v.x), "f"(v.y), "f"(v.z), "f"(v.w), "r"(barrier)
                 : "memory");
}
