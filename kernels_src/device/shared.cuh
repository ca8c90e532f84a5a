// Moves between registers and shared memory, the block's own or its cluster's.
#pragma once

#include "device/element.cuh"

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

// Of 2, 4, 8 or 16 bytes. Unlike with a pointer, a constant in the address costs no instruction.
template <class T>
inline T load_shared(u32 address)
{
    if constexpr (sizeof(T) == 2) {
        u16 bits;
        asm volatile("ld.shared.u16 %0, [%1];" : "=h"(bits) : "r"(address) : "memory");
        return bits_as<T>(bits);
    } else if constexpr (sizeof(T) == 4) {
        u32 bits;
        asm volatile("ld.shared.u32 %0, [%1];" : "=r"(bits) : "r"(address) : "memory");
        return bits_as<T>(bits);
    } else if constexpr (sizeof(T) == 8) {
        double bits;
        asm volatile("ld.shared.f64 %0, [%1];" : "=d"(bits) : "r"(address) : "memory");
        return bits_as<T>(bits);
    } else {
        Run<float, QUAD> v;
        asm volatile("ld.shared.v4.f32 {%0, %1, %2, %3}, [%4];"
                     : "=f"(v.at[0]), "=f"(v.at[1]), "=f"(v.at[2]), "=f"(v.at[3])
                     : "r"(address)
                     : "memory");
        return bits_as<T>(v);
    }
}

#if DTYPE != DTYPE_F64
// The addresses of these two come from cluster_address.
inline Quad load_from_cluster(u32 address)
{
    Run<float, QUAD> v;
    asm volatile("ld.shared::cluster.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(v.at[0]), "=f"(v.at[1]), "=f"(v.at[2]), "=f"(v.at[3])
                 : "r"(address)
                 : "memory");
    return bits_as<Quad>(v);
}

// The receiver's mbarrier counts the 16 bytes when they land.
inline void send_to_cluster(u32 address, Quad sums, u32 barrier)
{
    auto v = bits_as<Run<float, QUAD>>(sums);
    asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 "
                 "[%0], {%1, %2, %3, %4}, [%5];" ::"r"(address),
                 "f"(v.at[0]), "f"(v.at[1]), "f"(v.at[2]), "f"(v.at[3]), "r"(barrier)
                 : "memory");
}
#endif
