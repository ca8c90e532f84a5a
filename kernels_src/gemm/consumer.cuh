// The multiplying side of the wgmma families' main loop: see gemm/hopper.cuh.
#pragma once

#include "gemm/hopper.cuh"

#define LEFT_HELD (DTYPE == DTYPE_TF32X3 || (DTYPE == DTYPE_TF32 && LEFT_ACROSS))
#if LEFT_HELD
#define MULTIPLY_DEFINE(name, width) WGMMA_DEFINE_HELD(name, width, 0)
#else
#define MULTIPLY_DEFINE(name, width) WGMMA_DEFINE(name, width, LEFT_ACROSS, RIGHT_ACROSS)
#endif
MULTIPLY_DEFINE(multiply_first, WIDTH_1)
#if WIDTH_2
MULTIPLY_DEFINE(multiply_second, WIDTH_2)
#endif

// A strip's sums, for WGMMA_K of the right operand from `k` on.
template <class Rows>
inline void multiply_strip(float *sums, Rows rows, u64 right, int k, bool add)
{
    multiply_first(sums, rows, wgmma_advance(right, Right::offset(0, k)), add);
#if WIDTH_2
    multiply_second(sums + WIDTH_1 / 2, rows, wgmma_advance(right, Right::offset(WIDTH_1, k)), add);
#endif
}

// Reads 4-byte elements of the left operand into a warp's fragments.
class HeldRows
{
  public:
    explicit HeldRows(int band)
    {
        u32 lane = threadIdx.x % WARP;
        u32 row = band * CONSUMER_ROWS + threadIdx.x / WARP % 4 * 16;
        if (LEFT_ACROSS) {
            row += lane / 4;
            offset = row / SLAB_WIDTH * Left::SLAB_BYTES + row % 4 * ELEMENT_BYTES +
                     swizzled(lane % 4 + (reads_far_first() ? 4 : 0), row % SLAB_WIDTH / 4);
        } else {
            offset = swizzled(row + lane % 16, lane / 16);
        }
    }

    uint4 read(u32 stage, int strip, int k) const
    {
        if (!LEFT_ACROSS) {
            u32 four[4];
            load_matrices<false>(stage +
                                     Left::offset(strip * WGMMA_M, k / SLAB_WIDTH * SLAB_WIDTH) +
                                     (offset ^ k % SLAB_WIDTH * ELEMENT_BYTES),
                                 four);
            return {four[0], four[1], four[2], four[3]};
        }
        constexpr u32 eight_rows = 8 * ELEMENT_BYTES;
        constexpr u32 four_of_k = swizzled(4, 0);
        stage += Left::offset(strip * WGMMA_M, k);
        uint2 first = {load_shared<u32>(stage + offset),
                       load_shared<u32>(stage + (offset ^ eight_rows))};
        uint2 second = {load_shared<u32>(stage + (offset ^ four_of_k)),
                        load_shared<u32>(stage + (offset ^ four_of_k ^ eight_rows))};
        uint2 near = reads_far_first() ? second : first;
        uint2 far = reads_far_first() ? first : second;
        return {near.x, near.y, far.x, far.y};
    }

  private:
    // Across k, half the lanes take the halves of k in the other order. They then use other banks.
    static bool reads_far_first()
    {
        return threadIdx.x & 16;
    }

    u32 offset;
};

inline Quad four_of(const float (&sums)[SUMS], int i)
{
    return {sums[4 * i], sums[4 * i + 1], sums[4 * i + 2], sums[4 * i + 3]};
}

// One thread of a warpgroup that multiplies.
struct Consumer {
    Ring ring;
    int index;
    int signals; // the rank whose producer this thread tells of free stages, or -1
    u32 previous_stage = 0;

    Consumer(const Team &team, Ring ring, int warp) : ring(ring), index(warp / 4)
    {
        // Spread over the warps, which then signal side by side.
        int rank = int(threadIdx.x) % WARP * 4 + warp % 4;
        u32 sharers = team.left_sharers() | team.right_sharers();
        signals = rank < LARGEST_CLUSTER && (sharers >> rank & 1) ? rank : -1;
    }

    int band() const
    {
        return PINGPONG ? 0 : index;
    }

    void release(u32 stage) const
    {
        if (signals >= 0)
            ring.release(stage, signals);
    }

    // A tile's first product ignores the sums, so setting them only costs time. But an older ptxas
    // serialises wgmma if they are unset.
    template <bool ALWAYS = false>
    static void clear(float (&sums)[SUMS])
    {
#pragma unroll
        for (int i = 0; i < (ALWAYS || SPLITS || COMPILER_VERSION < 1209 ? SUMS : 0); i++)
            sums[i] = 0;
    }

    // Starts one step's products, and frees the stage of the step before.
    void multiply(float (&sums)[SUMS], [[maybe_unused]] bool first)
    {
        u32 stage = stage_address(ring.stage());
        u64 right = wgmma_descriptor(stage + Left::BYTES, Right::SLAB_BYTES);
#if DTYPE == DTYPE_TF32X3
        multiply_parts(sums, stage, right);
#elif LEFT_HELD
        multiply_held(sums, stage, right, first);
#else
        multiply_shared(sums, stage, right, first);
#endif
        previous_stage = ring.stage();
        ring.advance();
    }

#if DTYPE == DTYPE_TF32X3
    // Tensor cores truncate their sums. So each step starts from zero, with its small terms first,
    // and ordinary additions keep the total. Meanwhile the tensor cores serve another consumer.
    void multiply_parts(float (&sums)[SUMS], u32 stage, u64 right)
    {
        constexpr int SLICES = TILE_K / WGMMA_K;
        uint4 high[SLICES];
        uint4 low[SLICES];
        ring.wait();
#pragma unroll
        for (int i = 0; i < SLICES; i++) {
            uint4 whole = HeldRows(band()).read(stage, 0, i * WGMMA_K);
            Tf32Parts x(__uint_as_float(whole.x));
            Tf32Parts y(__uint_as_float(whole.y));
            Tf32Parts z(__uint_as_float(whole.z));
            Tf32Parts w(__uint_as_float(whole.w));
            high[i] = {x.high, y.high, z.high, w.high};
            low[i] = {x.low, y.low, z.low, w.low};
            wgmma_pin(high[i]);
            wgmma_pin(low[i]);
        }
        wgmma_begin();
#pragma unroll
        for (int i = 0; i < SLICES; i++) {
            multiply_strip(recent, low[i], right, i * WGMMA_K, i > 0);
            multiply_strip(recent, high[i], right, SPLIT_RUN + i * WGMMA_K, true);
        }
#pragma unroll
        for (int i = 0; i < SLICES; i++)
            multiply_strip(recent, high[i], right, i * WGMMA_K, true);
        wgmma_commit();
        wgmma_wait<0>();
        wgmma_pin(recent);
        release(ring.stage());
#pragma unroll
        for (int i = 0; i < SUMS; i++)
            sums[i] += recent[i];
    }

    float recent[SUMS] = {};
#elif LEFT_HELD
    // In parts, so that one is read into registers while the one before is multiplied.
    void multiply_held(float (&sums)[SUMS], u32 stage, u64 right, bool first)
    {
        static_assert(STRIPS <= 2);
        constexpr int AT_ONCE = 2 / STRIPS; // slices
        ring.wait();
#pragma unroll
        for (int k = 0; k < TILE_K; k += AT_ONCE * WGMMA_K) {
            uint4 rows[AT_ONCE * STRIPS];
#pragma unroll
            for (int i = 0; i < AT_ONCE * STRIPS; i++) {
                rows[i] = HeldRows(band()).read(stage, i % STRIPS, k + i / STRIPS * WGMMA_K);
                wgmma_pin(rows[i]);
            }
            wgmma_begin();
#pragma unroll
            for (int i = 0; i < AT_ONCE * STRIPS; i++) {
                int depth = k + i / STRIPS * WGMMA_K;
                multiply_strip(sums + i % STRIPS * STRIP_SUMS, rows[i], right, depth,
                               depth > 0 || !first);
            }
            wgmma_commit();
            wgmma_wait<1>();
            if (k == 0 && !first)
                release(previous_stage);
        }
    }
#else
    void multiply_shared(float (&sums)[SUMS], u32 stage, u64 right, bool first)
    {
        u64 left =
            wgmma_descriptor(stage + band() * Left::offset(CONSUMER_ROWS, 0), Left::SLAB_BYTES);
        ring.wait();
        wgmma_begin();
#pragma unroll
        for (int k = 0; k < TILE_K; k += WGMMA_K) {
#pragma unroll
            for (int strip = 0; strip < STRIPS; strip++)
                multiply_strip(sums + strip * STRIP_SUMS,
                               wgmma_advance(left, Left::offset(strip * WGMMA_M, k)), right, k,
                               k > 0 || !first);
        }
        wgmma_commit();
        wgmma_wait<1>();
        if (!first)
            release(previous_stage);
    }
#endif

    // After a tile's last step. Only now may the sums be read.
    void finish(float (&sums)[SUMS])
    {
        if (SPLITS)
            return;
        wgmma_wait<0>();
        wgmma_pin(sums);
        release(previous_stage);
    }

    void multiply_all(float (&sums)[SUMS], int steps)
    {
        clear(sums);
        int step = 0;
#pragma unroll 1
        do
            multiply(sums, step == 0);
        while (++step < steps);
        finish(sums);
    }

    void sync() const
    {
        named_barrier(FIRST_CONSUMER_BARRIER + index, WARPGROUP);
    }

    // Frees the current stage after ordinary loads from it.
    void finish_reading()
    {
        fence_for_tma();
        sync();
        release(ring.stage());
        ring.advance();
    }

    // In ping-pong a consumer waits for a stage only in its turn. Earlier, the barrier might be a
    // whole round behind, and its parity would mislead.
    void await_turn() const
    {
        named_barrier(FIRST_TURN_BARRIER + index, CONSUMER_THREADS);
    }

    void pass_turn() const
    {
        named_barrier_arrive(FIRST_TURN_BARRIER + (index ^ 1), CONSUMER_THREADS);
    }

    // Once all have finished their last tile, the ring's memory is free for other uses.
    static void sync_all()
    {
        named_barrier(ALL_CONSUMERS_BARRIER, CONSUMER_THREADS);
    }
};
