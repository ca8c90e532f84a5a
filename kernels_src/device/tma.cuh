// The tensor memory accelerator: copies of boxes within one matrix of a batch. `map` points at a
// tensor map in a __grid_constant__ parameter. In a corner, x runs along its rows and z is the
// matrix.
#pragma once

#include "device/integers.cuh"

inline void tma_prefetch_map(const void *map)
{
    asm volatile("prefetch.tensormap [%0];" ::"l"(map) : "memory");
}

// An L2 policy. Lines that are read once should not push out those that are read again.
inline u64 cache_policy(bool read_once)
{
    u64 first;
    u64 normal;
    asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(first));
    asm("createpolicy.fractional.L2::evict_normal.b64 %0, 1.0;" : "=l"(normal));
    return read_once ? first : normal;
}

// What lies outside the matrix arrives as zeros, and the barrier counts it too.
inline void tma_load(u32 to, const void *map, int3 corner, u32 barrier, u64 policy)
{
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".L2::cache_hint [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(to),
                 "l"(map), "r"(corner.x), "r"(corner.y), "r"(corner.z), "r"(barrier), "l"(policy)
                 : "memory");
}

// Writes and signals at the same offsets in each block whose rank is set in `blocks`.
inline void tma_multicast(u32 to, const void *map, int3 corner, u32 barrier, u64 policy, u16 blocks)
{
    asm volatile(
        "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
        ".multicast::cluster.L2::cache_hint [%0], [%1, {%2, %3, %4}], [%5], %6, %7;" ::"r"(to),
        "l"(map), "r"(corner.x), "r"(corner.y), "r"(corner.z), "r"(barrier), "h"(blocks),
        "l"(policy)
        : "memory");
}

// In a map of four dimensions.
inline void tma_load(u32 to, const void *map, int4 corner, u32 barrier)
{
    asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%2, %3, %4, %5}], [%6];" ::"r"(to),
                 "l"(map), "r"(corner.x), "r"(corner.y), "r"(corner.z), "r"(corner.w), "r"(barrier)
                 : "memory");
}

// Consecutive bytes, with no tensor map. Both addresses and the size are multiples of 16.
inline void load_bytes(u32 to, const void *from, u32 bytes, u32 barrier)
{
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
            "r"(to),
        "l"(from), "r"(bytes), "r"(barrier)
        : "memory");
}

// Lets later copies see the ordinary writes to global memory that this thread can see.
inline void fence_global_for_tma()
{
    asm volatile("fence.proxy.async.global;" ::: "memory");
}

// These only bring data into the L2.
inline void tma_prefetch(const void *map, int3 corner, u64 policy)
{
    asm volatile(
        "cp.async.bulk.prefetch.tensor.3d.L2.global.L2::cache_hint [%0, {%1, %2, %3}], %4;" ::"l"(
            map),
        "r"(corner.x), "r"(corner.y), "r"(corner.z), "l"(policy)
        : "memory");
}

inline void tma_prefetch(const void *map, int4 corner)
{
    asm volatile("cp.async.bulk.prefetch.tensor.4d.L2.global [%0, {%1, %2, %3, %4}];" ::"l"(map),
                 "r"(corner.x), "r"(corner.y), "r"(corner.z), "r"(corner.w)
                 : "memory");
}

// The address and the size are multiples of 16.
inline void prefetch_bytes(const void *address, u32 bytes)
{
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(address), "r"(bytes)
                 : "memory");
}

// Each thread that wrote shared memory runs this before the barrier that precedes a tma_store.
inline void fence_for_tma()
{
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// What lies outside the matrix is not written.
inline void tma_store(const void *map, int3 corner, u32 from, u64 policy)
{
    asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group.L2::cache_hint [%0, {%1, "
                 "%2, %3}], [%4], %5;" ::"l"(map),
                 "r"(corner.x), "r"(corner.y), "r"(corner.z), "r"(from), "l"(policy)
                 : "memory");
}

inline void tma_store_commit()
{
    asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}

// Waits until all but this thread's newest PENDING commits have finished reading shared memory.
template <int PENDING>
inline void tma_store_wait()
{
    asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(PENDING) : "memory");
}
