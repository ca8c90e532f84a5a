// The main loop and the ending of the cp.async families, for any GPU from sm_80 on. All threads
// copy and all multiply. A block's warps divide its tile, and may divide each step of k too.
//
// Shared memory holds STAGES steps, and registers hold two slices of a step. While one slice is
// multiplied the next is read. So there is one barrier in a step, and nothing waits right after it.
//
// A Math says how a warp multiplies:
//   A, B                 the operands' layouts: see gemm/loader.cuh
//   SLICES, Fragments    a warp's slices in a step, an even number, and what it holds of one
//   Math(arguments, tile, warp, first_k), begin_step(), read(stage, slice, fragments),
//   multiply(fragments) spill(corner)        stores the sums in rows of SUMS_ROW elements
//
// Parameters: those of gemm/epilogue.cuh and gemm/repack.cuh, whose left operand is A, and
//   TILE_M, TILE_N, TILE_K, STAGES
//   WARPS_M, WARPS_N, WARPS_K
//   A_ACROSS, B_ACROSS    1 if that operand's rows in memory run across k
//   A_ALIGNED, B_ALIGNED  1 if they are aligned to 16 bytes
//   PASS_ROWS_OF_SUMS     see gemm/portable.h
//   BLOCKS_PER_SM         that the registers must leave room for
//   FEWER_BLOCKS          1 if the grid may have fewer blocks than there are tiles
// Blocks take tiles along x, and y is the group: see gemm/partials.cuh. In a grouped product they
// take tiles in turn, as gemm/groups.cuh numbers them, and k is not divided among blocks.
#pragma once

#include "device/shared.cuh"
#include "gemm/loader.cuh"
#include "gemm/partials.cuh"
#include "gemm/repack.cuh"
#if GROUPED
#include "gemm/groups.cuh"
#endif

constexpr int WARP_M = TILE_M / WARPS_M;
constexpr int WARP_N = TILE_N / WARPS_N;
constexpr int WARP_K = TILE_K / WARPS_K;
constexpr int SUMS_ROW = PORTABLE_SUMS_PITCH(TILE_N);
constexpr int SUMS_LAYER = PASS_ROWS_OF_SUMS * SUMS_ROW; // of the warps that share their k

static_assert(PASS_ROWS_OF_SUMS % WARP_M == 0 && STAGES >= 2);

// Where a warp's part starts in the tile and in each step.
struct WarpPlace {
    int row = int(threadIdx.x / WARP % WARPS_M) * WARP_M;
    int column = int(threadIdx.x / WARP / WARPS_M % WARPS_N) * WARP_N;
    int layer = WARPS_K == 1 ? 0 : int(threadIdx.x / WARP / (WARPS_M * WARPS_N));
};

template <class T>
inline T &shared_at(u32 offset)
{
    return *reinterpret_cast<T *>(shared_memory + offset);
}

template <class Math>
class Pipeline
{
    static constexpr int STAGE_BYTES = Math::A::BYTES + Math::B::BYTES;
    static constexpr int SLICES = Math::SLICES;
    static_assert(SLICES % 2 == 0);

  public:
    Pipeline(const portable_arguments &arguments, Tile tile, int end_row, Steps steps)
        : a(arguments.a, tile.batch, tile.row, end_row, steps.first * TILE_K),
          b(arguments.b, tile.batch, tile.column, int(arguments.output.n), steps.first * TILE_K),
          steps(steps.count), missing(max(0, (steps.first + steps.count) * TILE_K - arguments.k))
    {
    }

    void fill()
    {
#pragma unroll 1
        for (int stage = 0; stage < STAGES - 1; stage++) {
            load_if_ragged(stage_address(stage), steps - stage);
            load_if_whole(stage_address(stage), steps - stage);
        }
    }

    void run(Math &math)
    {
        await_step();
        math.read(reading, 0, fragments[0]);
        // In two runs, so that the branch for the end of k is not in the inner loop.
        int left = steps;
#pragma unroll 1
        while (left > 0) {
            int end = left > STAGES ? STAGES : 0;
            load_if_ragged(writing, left - (STAGES - 1));
#pragma unroll 1
            do
                multiply_step(math, left - (STAGES - 1));
            while (--left > end);
        }
    }

  private:
    static u32 stage_address(int stage)
    {
        return shared_address(shared_memory) + stage * STAGE_BYTES;
    }

    static void await_step()
    {
        copy_async_wait<STAGES - 2>();
        __syncthreads();
    }

    void multiply_step(Math &math, int left)
    {
        math.begin_step();
#pragma unroll
        for (int slice = 0; slice < SLICES; slice++) {
            if (slice == SLICES - 1) {
                await_step();
                writing = reading;
                reading =
                    reading == stage_address(STAGES - 1) ? stage_address(0) : reading + STAGE_BYTES;
            }
            math.read(reading, (slice + 1) % SLICES, fragments[(slice + 1) % 2]);
            // Copies among the later reads would make ptxas start all those reads at once.
            if (slice == 0)
                load_if_whole(writing, left);
            math.multiply(fragments[slice % 2]);
        }
    }

    // `left` counts the steps that are still to be copied. Only the first of these two branches, so
    // that the copies of the second can lie among the products.
    void load_if_ragged(u32 stage, int left) const
    {
        if (left == 1 && missing > 0) {
            a.load_ragged(stage, missing);
            b.load_ragged(stage + Math::A::BYTES, missing);
        }
    }

    void load_if_whole(u32 stage, int left)
    {
        bool wanted = left > (missing > 0 ? 1 : 0);
        a.load(stage, wanted);
        b.load(stage + Math::A::BYTES, wanted);
        copy_async_commit();
    }

    Loader<typename Math::A> a;
    Loader<typename Math::B> b;
    int steps, missing;
    u32 reading = stage_address(0), writing = stage_address(STAGES - 1);
    typename Math::Fragments fragments[2];
};

// So that the ending finds C in the L2.
inline void prefetch_c(const Epilogue &epilogue, Tile tile)
{
    constexpr int line = CACHE_LINE_BYTES / sizeof(Out);
    constexpr int lines = ceil_div(TILE_N, line);
#pragma unroll 1
    for (int i = int(threadIdx.x); i < TILE_M * lines; i += THREADS) {
        int row = tile.row + i / lines;
        int column = tile.column + i % lines * line;
        if (row < epilogue.m && column < epilogue.n)
            prefetch_line(epilogue.address_of_c(row, column));
    }
}

// A pass's sums, in runs that are numbered row by row.
template <int COUNT>
struct SumRuns {
    static constexpr u32 IN_ROW = TILE_N / COUNT;
    static constexpr u32 IN_PASS = PASS_ROWS_OF_SUMS * IN_ROW;

    static int row(u32 run)
    {
        return int(run / IN_ROW);
    }

    static int column(u32 run)
    {
        return int(run % IN_ROW * COUNT);
    }

    static Run<Sum, COUNT> add_layers(u32 run)
    {
        u32 offset = (row(run) * SUMS_ROW + column(run)) * sizeof(Sum);
        auto sums = shared_at<Run<Sum, COUNT>>(offset);
#pragma unroll
        for (int layer = 1; layer < WARPS_K; layer++)
            sums += shared_at<Run<Sum, COUNT>>(offset + layer * SUMS_LAYER * sizeof(Sum));
        return sums;
    }
};

// For aligned rows that span the tile. Loads do not pass stores, so each thread takes several runs
// at a time.
inline void store_whole_rows(const Epilogue &epilogue, int first_row, int first_column)
{
    constexpr int COUNT = PIECE / sizeof(Sum);
    using Runs = SumRuns<COUNT>;
    constexpr int AT_ONCE = smaller<int>(ceil_div<int>(Runs::IN_PASS, THREADS), READS_C ? 8 : 4);
    int runs = min(PASS_ROWS_OF_SUMS, epilogue.m - first_row) * int(Runs::IN_ROW);
#pragma unroll 1
    for (int first = int(threadIdx.x); first < runs; first += AT_ONCE * THREADS) {
        Run<Out, COUNT / FOLD> results[AT_ONCE];
#pragma unroll
        for (int i = 0, run = first; i < AT_ONCE; i++, run += THREADS)
            results[i] = epilogue.apply(Runs::add_layers(run), first_row + Runs::row(run),
                                        first_column + Runs::column(run), true);
#pragma unroll
        for (int i = 0, run = first; i < AT_ONCE; i++, run += THREADS)
            epilogue.store(results[i], first_row + Runs::row(run), first_column + Runs::column(run),
                           true);
    }
}

inline void deliver_quads(const Epilogue &epilogue, void *partials, int first_row, int first_column)
{
    using Runs = SumRuns<QUAD>;
    int quads = min(PASS_ROWS_OF_SUMS, epilogue.m - first_row) * int(Runs::IN_ROW);
#pragma unroll 1
    for (int quad = int(threadIdx.x); quad < quads; quad += THREADS)
        deliver(epilogue, partials, Runs::add_layers(quad), first_row + Runs::row(quad),
                first_column + Runs::column(quad));
}

template <class Math>
inline void store_tile(const portable_arguments &arguments, const Math &math, Tile tile,
                       int end_row)
{
    WarpPlace warp;
    Epilogue epilogue(arguments.output, tile.batch, end_row);
    bool whole_rows =
        arguments.output.quads_aligned && tile.column + TILE_N <= epilogue.n && !arguments.partials;
#pragma unroll 1
    for (int first = 0; first < TILE_M; first += PASS_ROWS_OF_SUMS) {
        __syncthreads();
        if (PASS_ROWS_OF_SUMS == TILE_M || u32(warp.row - first) < PASS_ROWS_OF_SUMS)
            math.spill(&shared_at<Sum>(0) + warp.layer * SUMS_LAYER +
                       (warp.row - first) * SUMS_ROW + warp.column);
        __syncthreads();
        if (whole_rows)
            store_whole_rows(epilogue, tile.row + first, tile.column);
        else
            deliver_quads(epilogue, arguments.partials, tile.row + first, tile.column);
    }
}

template <class Math>
inline void run_tile(const portable_arguments &arguments, Tile tile, int end_row)
{
    Steps steps(arguments.groups, int(blockIdx.y));
    Pipeline<Math> pipeline(arguments, tile, end_row, steps);
    wait_for_previous_kernel();
    pipeline.fill();
    if (arguments.trigger == TRIGGER_AFTER_WAIT)
        let_next_kernel_start();
    if (READS_C && !arguments.partials)
        prefetch_c(Epilogue(arguments.output, tile.batch, end_row), tile);
    Math math(arguments, tile, WarpPlace(), steps.first * TILE_K);
    pipeline.run(math);
    if (arguments.trigger == TRIGGER_AFTER_LOADS)
        let_next_kernel_start();
    store_tile(arguments, math, tile, end_row);
}

template <class Math>
inline void run_unit(const portable_arguments &arguments, u32 unit)
{
    Tile place = locate(arguments.walk, unit);
    run_tile<Math>(arguments, {place.row * TILE_M, place.column * TILE_N, place.batch},
                   int(arguments.output.m));
}

// The loop costs registers, so it is compiled only where it is needed.
template <class Math>
inline void run_tiles(const portable_arguments &arguments)
{
    if (arguments.trigger == TRIGGER_AT_START)
        let_next_kernel_start();
#if GROUPED
    wait_for_previous_kernel();
    Groups<TILE_M> groups(arguments.output, TILE_N);
    GroupTile found;
#pragma unroll 1
    for (u32 unit = blockIdx.x; groups.find(unit, found); unit += gridDim.x) {
        run_tile<Math>(arguments, found.tile, found.end_row);
        __syncthreads();
    }
#else
    if constexpr (!FEWER_BLOCKS) {
        run_unit<Math>(arguments, blockIdx.x);
    } else {
#pragma unroll 1
        for (u32 unit = blockIdx.x; unit < arguments.tiles; unit += gridDim.x) {
            run_unit<Math>(arguments, unit);
            __syncthreads();
        }
    }
#endif
}
