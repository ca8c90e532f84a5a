// Copies from global to shared memory that pass through no register: cp.async, and TMA from sm_90
// on. For a rate, a block keeps PROBE_STAGES tiles in flight. For a latency, it waits for each
// copy.
#include "device/global.cuh"
#include "device/shared.cuh"
#include "probe/harness.cuh"

PROBE(cp_async)
{
    constexpr u32 pass_bytes = PROBE_THREADS * sizeof(Vector);
    u32 own = threadIdx.x * sizeof(Vector);
    repeat(arguments, [&](int round) {
        u32 to = shared_address(shared_memory) + u32(round) % PROBE_STAGES * PROBE_TILE_BYTES + own;
        const char *from = arguments.data + piece_offset(arguments, round, PROBE_TILE_BYTES) + own;
        copy_async_wait<PROBE_STAGES - 1>();
#pragma unroll
        for (int i = 0; i < PROBE_ACCESSES; i++)
            copy_async<sizeof(Vector)>(to + i * pass_bytes, from + i * pass_bytes, true);
        copy_async_commit();
    });
    copy_async_wait<0>();
}

PROBE(cp_async_chain)
{
    u32 offset = 0;
    repeat_steps(arguments, [&] {
        copy_async<sizeof(Vector)>(shared_address(shared_memory), arguments.data + offset, true);
        copy_async_commit();
        offset = (offset + PROBE_ROW_BYTES) & arguments.mask;
        copy_async_wait<0>();
    });
}

#if __CUDA_ARCH__ >= 900
#include "device/sync.cuh"
#include "device/tma.cuh"

static_assert(PROBE_RING_BYTES == PROBE_STAGES * (PROBE_TILE_BYTES + MBARRIER_BYTES));

// Copies one box in each round, and waits only for a free stage. The block is one thread.
template <int IN_FLIGHT, u32 BOX_BYTES>
inline void copy_boxes(const probe_arguments &arguments)
{
    u32 ring = shared_address(shared_memory);
    auto barrier = [&](u32 box) {
        return ring + PROBE_STAGES * PROBE_TILE_BYTES + box % IN_FLIGHT * MBARRIER_BYTES;
    };
    auto wait_for = [&](u32 box) { mbarrier_wait(barrier(box), box / IN_FLIGHT % 2); };
    for (int stage = 0; stage < IN_FLIGHT; stage++)
        mbarrier_init(barrier(stage), 1);
    mbarrier_publish();
    tma_prefetch_map(&arguments.map);
    u64 policy = cache_policy(false);

    repeat(arguments, [&](u32 box) {
        int row = int(piece_offset(arguments, int(box), BOX_BYTES) / PROBE_ROW_BYTES);
        if (box >= IN_FLIGHT)
            wait_for(box - IN_FLIGHT);
        mbarrier_expect(barrier(box), BOX_BYTES);
        tma_load(ring + box % IN_FLIGHT * BOX_BYTES, &arguments.map, {0, row, 0}, barrier(box),
                 policy);
    });
    for (int box = larger(0, arguments.rounds - IN_FLIGHT); box < arguments.rounds; box++)
        wait_for(box);
}

PROBE(tma)
{
    copy_boxes<PROBE_STAGES, PROBE_TILE_BYTES>(arguments);
}

PROBE(tma_chain)
{
    copy_boxes<1, PROBE_SMALL_BOX_BYTES>(arguments);
}
#endif
