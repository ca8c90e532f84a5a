// A ring of shared-memory stages between a producer and its consumers. Each stage has two
// mbarriers: `full` turns when its bytes have landed, and `empty` when all its readers are done.
// Every thread keeps its own place in the ring.
#pragma once

#include "device/sync.cuh"

class Ring
{
  public:
    static constexpr int BARRIER_BYTES_PER_STAGE = 2 * MBARRIER_BYTES;

    Ring(u32 barriers, u32 stages) : barriers(barriers), stages(stages)
    {
    }

    // The block's first warpgroup shares the work. A barrier must follow.
    void init(u32 warp, u32 readers) const
    {
        if (warp < WARPGROUP / WARP && elect_one()) {
#pragma unroll 1
            for (u32 stage = warp; stage < stages; stage += WARPGROUP / WARP) {
                mbarrier_init(full(stage), 1);
                mbarrier_init(empty(stage), readers);
            }
            mbarrier_publish();
        }
    }

    u32 stage() const
    {
        return current;
    }

    void advance()
    {
        if (++current == stages) {
            current = 0;
            parity ^= 1;
        }
    }

    // Passes over stages that others read.
    void skip(u32 count)
    {
        u32 rounds = (current + count) / stages;
        current += count - rounds * stages;
        parity ^= rounds % 2;
    }

    // For the producer: waits for the stage to be free, and returns the barrier for its loads.
    u32 claim() const
    {
        mbarrier_wait(empty(current), parity ^ 1);
        return full(current);
    }

    // For the producer, at the end. Readers in other blocks must not signal a block that is gone.
    void drain()
    {
#pragma unroll 1
        for (u32 i = 0; i < stages; i++, advance())
            mbarrier_wait(empty(current), parity ^ 1);
    }

    // For consumers.
    void wait() const
    {
        mbarrier_wait(full(current), parity);
    }

    // Tells the producer in block `rank` of the cluster that one reader is done with a stage.
    void release(u32 stage, u32 rank) const
    {
        mbarrier_arrive(cluster_address(empty(stage), rank));
    }

    // The same for the current stage of this block, from the threads that are `wanted`.
    void release_if(bool wanted) const
    {
        mbarrier_arrive_if(empty(current), wanted);
    }

  private:
    u32 full(u32 stage) const
    {
        return barriers + stage * BARRIER_BYTES_PER_STAGE;
    }

    u32 empty(u32 stage) const
    {
        return full(stage) + MBARRIER_BYTES;
    }

    u32 barriers, stages;
    u32 current = 0, parity = 0;
};
