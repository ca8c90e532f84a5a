// The multiplying side of the wgmma families' main loop: see gemm/hopper.cuh.
#pragma once

#include "gemm/held.cuh"

#define LEFT_HELD (DTYPE == DTYPE_TF32X3 || (DTYPE == DTYPE_TF32 && LEFT_ACROSS) || IS_PACKED)
#define PROMOTES (IS_FP8 && !FAST_SUMS)
#if LEFT_HELD
#define MULTIPLY_DEFINE(name, width) WGMMA_DEFINE_HELD(name, width, 0)
#else
#define MULTIPLY_DEFINE(name, width) WGMMA_DEFINE(name, width, LEFT_ACROSS, RIGHT_ACROSS)
#endif
MULTIPLY_DEFINE(multiply_first, WIDTH_1)
#if WIDTH_2
MULTIPLY_DEFINE(multiply_second, WIDTH_2)
#endif

// What the main loop needs beside the sums.
constexpr int MULTIPLYING_REGISTERS =
    PROMOTES
        ? WIDTH_1 / 2 + (HAS_BLOCK_SCALES ? 8 + (RightScales::GRAIN == 1 ? WIDTH_1 / 4 : 8) : 0)
    : IS_PACKED ? 24 + 16 * STRIPS
    : LEFT_HELD ? 24
                : 0;
// Such a step has waited for its products, and added them to the sums.
constexpr bool ADDS_EACH_STEP = SPLITS || PROMOTES;

// The sums of a strip's first or second width, for WGMMA_K of the right operand from `k` on.
template <class Rows>
inline void multiply_width(Sum *sums, [[maybe_unused]] int second, Rows rows, u64 right, int k,
                           bool add)
{
#if WIDTH_2
    if (second)
        return multiply_second(sums, rows, wgmma_advance(right, Right::offset(WIDTH_1, k)), add);
#endif
    multiply_first(sums, rows, wgmma_advance(right, Right::offset(0, k)), add);
}

template <class Rows>
inline void multiply_strip(Sum *sums, Rows rows, u64 right, int k, bool add)
{
    multiply_width(sums, 0, rows, right, k, add);
    if (WIDTH_2)
        multiply_width(sums + WIDTH_1 / 2, 1, rows, right, k, add);
}

inline Quad four_of(const Sum (&sums)[SUMS], int i)
{
    return {sums[4 * i], sums[4 * i + 1], sums[4 * i + 2], sums[4 * i + 3]};
}

// Without the shuffle, ptxas may make it again in each step, from a special register that is slow
// to read. That matters where no product is in flight meanwhile.
inline u32 memory_address()
{
    u32 address = shared_address(shared_memory);
    return ADDS_EACH_STEP ? __shfl_sync(ALL_LANES, address, 0) : address;
}

// One thread of a warpgroup that multiplies.
struct Consumer {
    u32 memory = memory_address();
    Ring ring;
    int index;
    int signals; // the rank whose producer this thread tells of free stages, or -1
    u32 previous_stage = 0, steps_taken = 0;

    Consumer(const hopper_loads &loads, const Team &team, int warp)
        : ring(memory, loads.stages), index(warp / 4)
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
    static void clear(Sum (&sums)[SUMS])
    {
#pragma unroll
        for (int i = 0; i < (ALWAYS || ADDS_EACH_STEP || COMPILER_VERSION < 1209 ? SUMS : 0); i++)
            sums[i] = 0;
    }

    // Starts one step's products, and frees the stage of the step before.
    void multiply(Sum (&sums)[SUMS], [[maybe_unused]] bool first)
    {
        u32 stage = stage_address(ring.stage(), memory);
        u64 right = wgmma_descriptor(stage + Left::BYTES, Right::SLAB_BYTES);
#if DTYPE == DTYPE_TF32X3
        multiply_parts(sums, stage, right);
#elif PROMOTES
        multiply_promoting(sums, stage, right);
#elif LEFT_HELD
        multiply_held(sums, stage, right, first);
#else
        multiply_shared(sums, stage, right, first);
#endif
        previous_stage = ring.stage();
        steps_taken++;
        ring.advance();
    }

#if DTYPE == DTYPE_TF32X3
    // Tensor cores truncate their sums. So each step starts from zero, with its small terms first,
    // and ordinary additions keep the total. Meanwhile the tensor cores serve another consumer.
    void multiply_parts(Sum (&sums)[SUMS], u32 stage, u64 right)
    {
        constexpr int SLICES = TILE_K / WGMMA_K;
        uint4 high[SLICES];
        uint4 low[SLICES];
        ring.wait();
#pragma unroll
        for (int i = 0; i < SLICES; i++) {
            uint4 whole = HeldRows::read(stage, band(), 0, i * WGMMA_K);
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
#elif PROMOTES
    // With FP8 the tensor cores keep about 14 bits. So every 128 of k start from zero, and ordinary
    // multiply-adds keep the total. Meanwhile the tensor cores serve another consumer.
    void multiply_promoting(Sum (&sums)[SUMS], u32 stage, u64 right)
    {
        constexpr int WIDTHS = WIDTH_2 ? 2 : 1;
        constexpr int PRODUCTS = TILE_K / SCALE_BLOCK * STRIPS * WIDTHS;
        u64 left =
            wgmma_descriptor(stage + band() * Left::offset(CONSUMER_ROWS, 0), Left::SLAB_BYTES);
        ring.wait();
        Sum recent[WIDTH_1 / 2];
#pragma unroll
        for (int i = 0; i < (COMPILER_VERSION < 1209 ? WIDTH_1 / 2 : 0); i++)
            recent[i] = 0;
#pragma unroll
        for (int product = 0; product < PRODUCTS; product++) {
            int second = product % WIDTHS;
            int strip = product / WIDTHS % STRIPS;
            int first_k = product / (WIDTHS * STRIPS) * SCALE_BLOCK;
            wgmma_begin();
#pragma unroll
            for (int k = first_k; k < first_k + SCALE_BLOCK; k += WGMMA_K)
                multiply_width(recent, second,
                               wgmma_advance(left, Left::offset(strip * WGMMA_M, k)), right, k,
                               k > first_k);
            wgmma_commit();
            const Factors<WIDTH_1> factors(slot_address(steps_taken), own_row(band(), 2 * strip),
                                           second * WIDTH_1);
            wgmma_wait<0>();
            wgmma_pin(recent);
            if (product == PRODUCTS - 1)
                release(ring.stage());
            Sum *totals = sums + strip * STRIP_SUMS + second * (WIDTH_1 / 2);
#pragma unroll
            for (int i = 0; i < (second ? WIDTH_2 : WIDTH_1) / 2; i++)
                totals[i] = fmaf(recent[i], factors.at(i), totals[i]);
        }
    }
#elif LEFT_HELD
    // In parts, so that one is read into registers while the one before is multiplied.
    void multiply_held(Sum (&sums)[SUMS], u32 stage, u64 right, bool first)
    {
        static_assert(STRIPS <= 2);
        // Slices. Narrow products are so short that the waits between them would show.
        constexpr int AT_ONCE = (IS_PACKED && SUMS <= 48 ? 4 : 2) / STRIPS;
        HeldRows readers[STRIPS];
        ring.wait();
#pragma unroll
        for (int k = 0; k < TILE_K; k += AT_ONCE * WGMMA_K) {
            uint4 rows[AT_ONCE * STRIPS];
#pragma unroll
            for (int i = 0; i < AT_ONCE * STRIPS; i++) {
                rows[i] =
                    readers[i % STRIPS].read(stage, band(), i % STRIPS, k + i / STRIPS * WGMMA_K);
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
    void multiply_shared(Sum (&sums)[SUMS], u32 stage, u64 right, bool first)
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
    void finish(Sum (&sums)[SUMS])
    {
        if (ADDS_EACH_STEP)
            return;
        wgmma_wait<0>();
        wgmma_pin(sums);
        release(previous_stage);
    }

    void multiply_all(Sum (&sums)[SUMS], int steps)
    {
        start_all(sums, steps);
        finish(sums);
    }

    void start_all(Sum (&sums)[SUMS], int steps)
    {
        clear(sums);
        int step = 0;
#pragma unroll 1
        do
            multiply(sums, step == 0);
        while (++step < steps);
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

// Gives each warp its role and its registers. The kernel defines produce and consume for its
// arguments, and the first must call finish_start.
template <class Arguments>
inline void run_roles(const Arguments &arguments)
{
    Team team(arguments.loads);
    int warp = warp_index();
    Ring ring = begin_start(arguments.loads, team, warp, arguments.left, arguments.right);
    if (warp >= PRODUCER_WARP) {
        if constexpr (TRADES_REGISTERS)
            registers_shrink<PRODUCER_REGISTERS>();
        if (warp == PRODUCER_WARP)
            produce(arguments, team, ring);
        else
            finish_start(team);
    } else {
        finish_start(team);
        if constexpr (TRADES_REGISTERS)
            registers_grow<CONSUMER_REGISTERS>();
        consume(arguments, team, Consumer(arguments.loads, team, warp));
    }
}
