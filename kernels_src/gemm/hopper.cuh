// The main loop of the wgmma families: one producer warp keeps a ring of stages full with TMA,
// and consumer warpgroups multiply from it.
//
// wgmma takes tf32 from shared memory only if its rows run along k. A left operand whose rows run
// across goes through registers, and a right one is turned beforehand. In tf32x3 the right operand
// is split beforehand, and the left one in registers. Packed weights are the left operand, and are
// decoded in registers.
//
// Parameters: those of gemm/epilogue.cuh, gemm/repack.cuh and gemm/weights.cuh, and
//   DTYPE                      any but f32 and f64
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
#include "gemm/repack.cuh"
#include "gemm/step_scales.cuh"
#if IS_PACKED
#include "gemm/weights.cuh"
#endif

constexpr int SLAB_WIDTH = SLAB_ROW_BYTES / ELEMENT_BYTES;
constexpr bool SPLITS = DTYPE == DTYPE_TF32X3;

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

static_assert(ELEMENT_BYTES == 2 || !RIGHT_ACROSS);
static_assert(!SPLITS || (TILE_K == SPLIT_RUN && STRIPS == 1));

// One operand's place in a stage, and this block's part in filling it.
template <int EXTENT, int DEPTH, bool ACROSS, int PACKED_ROWS = 0>
struct Operand {
    static constexpr int SLABS =
        PACKED_ROWS ? EXTENT / PACKED_LINES : OPERAND_SLABS(EXTENT, DEPTH, ACROSS, SLAB_WIDTH);
    static constexpr int SLAB_ROWS =
        PACKED_ROWS ? PACKED_SLAB_ROWS(PACKED_ROWS) : OPERAND_SLAB_ROWS(EXTENT, DEPTH, ACROSS);
    static constexpr int SLAB_BYTES = SLAB_ROWS * SLAB_ROW_BYTES;
    static constexpr int BOXES = SLAB_BOXES(SLAB_ROWS);
    static constexpr int BYTES = SLABS * SLAB_BYTES;

    const tensor_map *map;
    int first_row; // of this block's part of each box
    u16 sharers;   // their ranks, or 0 if this block is alone
    u64 policy;
    int batch_mask;
    int strip_rows; // if packed

    // Where the operand's row or column `at` meets `k`, in bytes.
    static constexpr u32 offset(int at, int k)
    {
        if (ACROSS)
            return at / SLAB_WIDTH * SLAB_BYTES + k * SLAB_ROW_BYTES;
        return k / SLAB_WIDTH * SLAB_BYTES + at * SLAB_ROW_BYTES + k % SLAB_WIDTH * sizeof(Element);
    }

    // Calls copy(offset, corner) for each of this block's copies in one step.
    template <class Copy>
    void for_each_box(int origin, int batch, int step, Copy copy) const
    {
        int x = PACKED_ROWS ? 0 : ACROSS ? origin : step * DEPTH;
        int y = PACKED_ROWS ? origin / PACKED_LINES * strip_rows + step * PACKED_ROWS
                : ACROSS    ? step * DEPTH
                            : origin;
#pragma unroll
        for (int i = 0; i < SLABS * BOXES; i++) {
            int slab = i / BOXES;
            int row = i % BOXES * (SLAB_ROWS / BOXES) + first_row;
            copy(slab * SLAB_BYTES + row * SLAB_ROW_BYTES,
                 int3{x + (PACKED_ROWS ? 0 : slab * SLAB_WIDTH),
                      y + (PACKED_ROWS ? slab * strip_rows : 0) + row, batch & batch_mask});
        }
    }

    void load(u32 to, int origin, int batch, int step, u32 barrier) const
    {
        if (sharers)
            for_each_box(origin, batch, step, [&](u32 at, int3 corner) {
                tma_multicast(to + at, map, corner, barrier, policy, sharers);
            });
        else
            for_each_box(origin, batch, step, [&](u32 at, int3 corner) {
                tma_load(to + at, map, corner, barrier, policy);
            });
    }

    // The clusters that read this tile of the operand take its steps in turn.
    void prefetch(int origin, int batch, int begin, int end, int reader, int readers) const
    {
#pragma unroll 1
        for (int step = begin + reader; step < end; step += readers)
            if (elect_one())
                for_each_box(origin, batch, step,
                             [&](u32, int3 corner) { tma_prefetch(map, corner, policy); });
    }
};

#if IS_PACKED
static_assert(SWAP && TILE_K % PACKED_DEPTH == 0 && PACKED_LINES == WGMMA_M);
using Left = Operand<TILE_M, TILE_K, false, PACKED_STEP_ROWS(TILE_K, BLOCK_BYTES)>;
#else
using Left = Operand<TILE_M, TILE_K, LEFT_ACROSS>;
#endif
using Right = Operand<TILE_N, (SPLITS ? 2 : 1) * TILE_K, RIGHT_ACROSS>;
constexpr int STAGE_BYTES = Left::BYTES + Right::BYTES;

// In a tile: a consumer thread has two rows of each of its strips.
inline int own_row(int band, int index)
{
    return band * CONSUMER_ROWS + index / 2 * WGMMA_M + index % 2 * 8 +
           int(threadIdx.x / WARP % 4 * 16 + threadIdx.x % WARP / 4);
}

inline u32 stage_address(u32 stage, u32 memory = shared_address(shared_memory))
{
    return memory + HEADER_BYTES + stage * STAGE_BYTES;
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
    Tile tile(Tile unit) const
    {
        return {((unit.row << m_log2) + m) * TILE_M, ((unit.column << n_log2) + n) * TILE_N,
                unit.batch};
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
    const gemm_output &output;
    const Team &team;
    Ring ring;
    Left left;
    Right right;
    ScaleFetcher scales;
    bool has_waited = false;

    template <class Arguments>
    Producer(const Arguments &arguments, const Team &team, Ring ring)
        : loads(arguments.loads), output(arguments.output), team(team),
          ring(ring), left{&arguments.left,
                           team.n * loads.left_part_rows,
                           u16(team.n_log2 ? team.left_sharers() : 0),
                           cache_policy(loads.left_read_once),
                           loads.left_batch_mask,
                           loads.left_strip_rows},
          right{&arguments.right,
                team.m * loads.right_part_rows,
                u16(team.m_log2 ? team.right_sharers() : 0),
                cache_policy(loads.right_read_once),
                loads.right_batch_mask,
                0}
    {
    }

    // The first tile will need steps `begin` to `end`.
    void prefetch(Tile tile, int begin, int end) const
    {
        if (loads.prefetch_steps == 0)
            return;
        end = min(end, begin + loads.prefetch_steps);
        left.prefetch(tile.row, tile.batch, begin, end, tile.column / TILE_N >> team.n_log2,
                      loads.units_n);
        right.prefetch(tile.column, tile.batch, begin, end, tile.row / TILE_M >> team.m_log2,
                       loads.units_m);
    }

    // The count includes this step.
    void load(Tile tile, int step, int left_in_tile)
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
        scales.fetch(output, tile, step, left_in_tile, barrier);
        if (elect_one()) {
            mbarrier_expect(barrier, loads.stage_bytes);
            left.load(stage, tile.row, tile.batch, step, barrier);
            right.load(stage + Left::BYTES, tile.column, tile.batch, step, barrier);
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
            load(tile, step, steps.first + steps.count - step);
        finish();
    }
};
