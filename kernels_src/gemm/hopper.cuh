// The main loop of the wgmma families: one producer warp keeps a ring of stages full with TMA,
// and consumer warpgroups multiply from it.
//
// Parameters:
//   DTYPE                      f16 or bf16
//   TILE_M, TILE_N, TILE_K     a block's share of the product, and a stage's depth
//   WIDTH_1, WIDTH_2           TILE_N as one or two wgmma widths; WIDTH_2 may be 0
//   LEFT_ACROSS, RIGHT_ACROSS  1 if that operand's rows in memory run across k
//   SWAP                       1 if the product is C's transpose
//   PINGPONG                   1 if two consumers take tiles in turn, and do not share each
// Stages, cluster shape and tile order are arguments: they cost nothing measurable at run time,
// and one compile then serves many candidates.
//
// Blocks of a cluster each fetch a part of what they share, and multicast it. With 2 x 2:
//
//               right 0   right 1
//     left 0  | rank 0  | rank 2  |     each block's rows are divided among its consumers
//     left 1  | rank 1  | rank 3  |
#pragma once

#include "device/ring.cuh"
#include "device/shared.cuh"
#include "device/tma.cuh"
#include "device/wgmma.cuh"
#include "gemm/hopper.h"

constexpr int CONSUMERS = HOPPER_CONSUMERS(TILE_M, PINGPONG);
constexpr int BANDS = HOPPER_BANDS(TILE_M, PINGPONG); // consumers that share a tile
constexpr int CONSUMER_THREADS = CONSUMERS * WARPGROUP;
constexpr int PRODUCER_WARP = CONSUMER_THREADS / WARP;
constexpr int CONSUMER_ROWS = TILE_M / BANDS;
constexpr int THREADS = HOPPER_THREADS(TILE_M, TILE_N, PINGPONG);
constexpr int STRIPS = CONSUMER_ROWS / WGMMA_M; // of 64 rows, for each consumer
constexpr int STRIP_SUMS = TILE_N / 2;
constexpr int SUMS = HOPPER_SUMS(TILE_M, TILE_N, PINGPONG);

// The warpgroups' registers add up to those of the launch: 168 each for three, 128 for four.
constexpr bool TRADES_REGISTERS = HOPPER_TRADES_REGISTERS(TILE_M, TILE_N, PINGPONG);
constexpr int PRODUCER_REGISTERS = CONSUMERS == 3 ? 32 : 40;
constexpr int CONSUMER_REGISTERS = CONSUMERS == 3 ? 160 : 232;

// Named barriers: one for all consumers, one for each, and one for the turn of each.
constexpr int ALL_CONSUMERS_BARRIER = 1;
constexpr int FIRST_CONSUMER_BARRIER = 2;
constexpr int FIRST_TURN_BARRIER = FIRST_CONSUMER_BARRIER + CONSUMERS;

static_assert(CONSUMER_ROWS % WGMMA_M == 0 && TILE_K % SLAB_WIDTH == 0);
static_assert(WIDTH_1 + WIDTH_2 == TILE_N && WIDTH_1 <= WGMMA_WIDEST && TILE_N % 8 == 0);
static_assert(!RIGHT_ACROSS || WIDTH_2 == 0 || WIDTH_1 % SLAB_WIDTH == 0);
static_assert(HOPPER_MOST_STAGES * Ring::BARRIER_BYTES_PER_STAGE < HOPPER_BARRIER_BYTES);

WGMMA_DEFINE(multiply_first, WIDTH_1, LEFT_ACROSS, RIGHT_ACROSS)
#if WIDTH_2
WGMMA_DEFINE(multiply_second, WIDTH_2, LEFT_ACROSS, RIGHT_ACROSS)
#endif

// One operand's place in a stage, and this block's part in filling it.
template <int EXTENT, bool ACROSS>
struct Operand {
    static constexpr int SLABS = OPERAND_SLABS(EXTENT, TILE_K, ACROSS);
    static constexpr int SLAB_ROWS = OPERAND_SLAB_ROWS(EXTENT, TILE_K, ACROSS);
    static constexpr int SLAB_BYTES = SLAB_ROWS * SLAB_ROW_BYTES;
    static constexpr int BOXES = SLAB_BOXES(SLAB_ROWS);
    static constexpr int BYTES = OPERAND_BYTES(EXTENT, TILE_K, ACROSS);

    const tensor_map *map;
    int first_row; // of this block's part of each box
    u16 sharers;   // their ranks, or 0 if this block is alone
    u64 policy;

    // Where the operand's row or column `at` meets `k`, in bytes.
    static constexpr u32 offset(int at, int k)
    {
        if (ACROSS)
            return at / SLAB_WIDTH * SLAB_BYTES + k * SLAB_ROW_BYTES;
        return k / SLAB_WIDTH * SLAB_BYTES + at * SLAB_ROW_BYTES + k % SLAB_WIDTH * sizeof(Element);
    }

    // Calls copy(offset, x, y) for each of this block's copies in one step.
    template <class Copy>
    void for_each_box(int origin, int step, Copy copy) const
    {
        int x = ACROSS ? origin : step * TILE_K;
        int y = ACROSS ? step * TILE_K : origin;
#pragma unroll
        for (int i = 0; i < SLABS * BOXES; i++) {
            int slab = i / BOXES;
            int row = i % BOXES * (SLAB_ROWS / BOXES) + first_row;
            copy(slab * SLAB_BYTES + row * SLAB_ROW_BYTES, x + slab * SLAB_WIDTH, y + row);
        }
    }

    void load(u32 to, int origin, int step, u32 barrier) const
    {
        if (sharers)
            for_each_box(origin, step, [&](u32 at, int x, int y) {
                tma_multicast(to + at, map, x, y, barrier, policy, sharers);
            });
        else
            for_each_box(origin, step, [&](u32 at, int x, int y) {
                tma_load(to + at, map, x, y, barrier, policy);
            });
    }

    // The clusters that read this tile of the operand take its steps in turn.
    void prefetch(int origin, int begin, int end, int reader, int readers) const
    {
#pragma unroll 1
        for (int step = begin + reader; step < end; step += readers)
            if (elect_one())
                for_each_box(origin, step,
                             [&](u32, int x, int y) { tma_prefetch(map, x, y, policy); });
    }
};

using Left = Operand<TILE_M, LEFT_ACROSS>;
using Right = Operand<TILE_N, RIGHT_ACROSS>;
static_assert(sizeof(hopper_loads) == 64);
constexpr int STAGE_BYTES = Left::BYTES + Right::BYTES;

inline u32 stage_address(u32 stage)
{
    return shared_address(shared_memory) + HOPPER_BARRIER_BYTES + stage * STAGE_BYTES;
}

// Where a tile starts in the product.
struct Tile {
    int row, column;
};

// One part of k.
struct Steps {
    int first, count;

    Steps(const hopper_loads &loads, int part)
        : first(part * loads.steps + min(part, loads.longer_parts)),
          count(loads.steps + (part < loads.longer_parts))
    {
    }
};

inline u32 divide(u32 n, const divisor &by)
{
    return (__umulhi(n, by.magic) + n) >> by.shift;
}

// This block's place among those that share operands with it.
struct Team {
    int m_log2, n_log2;
    u32 first_row_ranks;
    int m, n;       // this block's position
    int first_rank; // a cluster holds one team for each part of k
    int index;

    explicit Team(const hopper_loads &loads)
        : m_log2(loads.cluster_m_log2), n_log2(loads.cluster_n_log2),
          first_row_ranks(loads.first_row_ranks)
    {
        int rank = int(cluster_rank());
        m = rank & (rows() - 1);
        n = rank >> m_log2 & (columns() - 1);
        index = rank >> (m_log2 + n_log2);
        first_rank = index << (m_log2 + n_log2);
    }

    int rows() const
    {
        return 1 << m_log2;
    }

    int columns() const
    {
        return 1 << n_log2;
    }

    bool multicasts() const
    {
        return m_log2 + n_log2 > 0;
    }

    // The rank of the block that has this one's place in another team.
    u32 rank_in(int team) const
    {
        return cluster_rank() - first_rank + (team << (m_log2 + n_log2));
    }

    // The ranks in this block's row of the team, and in its column.
    u32 left_sharers() const
    {
        return first_row_ranks << (first_rank + m);
    }

    u32 right_sharers() const
    {
        return ((1u << rows()) - 1) << (first_rank + (n << m_log2));
    }

    // It may lie outside the matrix. The block then still loads its parts for the others.
    Tile tile(int unit_row, int unit_column) const
    {
        return {((unit_row << m_log2) + m) * TILE_M, ((unit_column << n_log2) + n) * TILE_N};
    }

    Tile tile(const hopper_walk &walk, u32 unit) const
    {
        u32 band = divide(unit, walk.band_units);
        u32 within = unit - band * walk.band_units.value;
        divisor width = band < walk.whole_bands ? walk.width : walk.last_width;
        u32 place = divide(within, width);
        int across = int(band * walk.width.value + within - place * width.value);
        int along = int(band % 2 ? walk.along - 1 - place : place);
        return tile(walk.band_is_rows ? across : along, walk.band_is_rows ? along : across);
    }
};

// A block starts in two halves, and every thread passes through both. The consumers set up the
// barriers, so between the halves the producer has time to work out its first copies.
inline Ring begin_start(const hopper_loads &loads, const Team &team, int warp,
                        const tensor_map &left, const tensor_map &right)
{
    if (warp == PRODUCER_WARP && elect_one()) {
        tma_prefetch_map(&left);
        tma_prefetch_map(&right);
    }
    if (loads.trigger == TRIGGER_AT_START)
        let_next_kernel_start();
    Ring ring(shared_address(shared_memory), loads.stages);
    // A stage is free once the consumers of every block that this one writes to are done with it.
    ring.init(warp, BANDS * (team.rows() + team.columns() - 1));
    if (team.multicasts())
        cluster_arrive();
    return ring;
}

inline void finish_start(const Team &team)
{
    if (team.multicasts())
        cluster_wait();
    named_barrier(0, THREADS);
}

// The warp that loads. All its lanes run the loop, and one issues the copies: ptxas then keeps the
// loop in uniform registers, which is where TMA wants its operands.
struct Producer {
    const hopper_loads &loads;
    const Team &team;
    Ring ring;
    Left left;
    Right right;
    bool has_waited = false;

    Producer(const hopper_loads &loads, const Team &team, Ring ring, const tensor_map &left_map,
             const tensor_map &right_map)
        : loads(loads), team(team), ring(ring), left{&left_map, team.n * loads.left_part_rows,
                                                     u16(team.n_log2 ? team.left_sharers() : 0),
                                                     cache_policy(loads.left_read_once)},
          right{&right_map, team.m * loads.right_part_rows,
                u16(team.m_log2 ? team.right_sharers() : 0), cache_policy(loads.right_read_once)}
    {
    }

    // The first tile will need steps `begin` to `end`.
    void prefetch(Tile tile, int begin, int end) const
    {
        if (loads.prefetch_steps == 0)
            return;
        end = min(end, begin + loads.prefetch_steps);
        left.prefetch(tile.row, begin, end, tile.column / TILE_N >> team.n_log2, loads.units_n);
        right.prefetch(tile.column, begin, end, tile.row / TILE_M >> team.m_log2, loads.units_m);
    }

    void load(Tile tile, int step)
    {
        u32 barrier = ring.claim();
        u32 stage = stage_address(ring.stage());
        // As late as can be, so that only the copies themselves come after it.
        if (!has_waited) {
            wait_for_previous_kernel();
            if (loads.trigger == TRIGGER_AFTER_WAIT)
                let_next_kernel_start();
            has_waited = true;
        }
        if (elect_one()) {
            mbarrier_expect(barrier, loads.stage_bytes);
            left.load(stage, tile.row, step, barrier);
            right.load(stage + Left::BYTES, tile.column, step, barrier);
        }
        ring.advance();
    }

    void finish()
    {
        if (loads.trigger == TRIGGER_AFTER_LOADS)
            let_next_kernel_start();
        if (team.multicasts())
            ring.drain();
    }

    // All the work of a block that has one tile, from begin_start on.
    void load_only(Tile tile, Steps steps)
    {
        prefetch(tile, steps.first, steps.first + steps.count);
        finish_start(team);
#pragma unroll 1
        for (int step = steps.first; step < steps.first + steps.count; step++)
            load(tile, step);
        finish();
    }
};

inline float4 four_of(const float (&sums)[SUMS], int i)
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
        for (int i = 0; i < (ALWAYS || COMPILER_VERSION < 1209 ? SUMS : 0); i++)
            sums[i] = 0;
    }

    // Starts one step's products, and frees the stage of the step before.
    void multiply(float (&sums)[SUMS], bool first)
    {
        u32 stage = stage_address(ring.stage());
        u64 left =
            wgmma_descriptor(stage + band() * Left::offset(CONSUMER_ROWS, 0), Left::SLAB_BYTES);
        u64 right = wgmma_descriptor(stage + Left::BYTES, Right::SLAB_BYTES);
        ring.wait();
        wgmma_begin();
#pragma unroll
        for (int k = 0; k < TILE_K; k += WGMMA_K) {
#pragma unroll
            for (int strip = 0; strip < STRIPS; strip++) {
                float *to = sums + strip * STRIP_SUMS;
                u64 rows = wgmma_advance(left, Left::offset(strip * WGMMA_M, k));
                bool add = k > 0 || !first;
                multiply_first(to, rows, wgmma_advance(right, Right::offset(0, k)), add);
#if WIDTH_2
                multiply_second(to + WIDTH_1 / 2, rows,
                                wgmma_advance(right, Right::offset(WIDTH_1, k)), add);
#endif
            }
        }
        wgmma_commit();
        wgmma_wait<1>();
        if (!first)
            release(previous_stage);
        previous_stage = ring.stage();
        ring.advance();
    }

    // After a tile's last step. Only now may the sums be read.
    void finish(float (&sums)[SUMS])
    {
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
