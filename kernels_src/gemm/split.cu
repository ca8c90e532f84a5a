// GEMM on Hopper for products with too few large tiles to fill the SMs. Each block
// takes one tile and one part of k, and D may have any alignment.
//
// k is divided on two levels, and the parts are added in fp32 in a fixed order:
//   within a cluster  the blocks leave their sums in shared memory, and each adds up a share of
//                     the tile from all of them;
//   among groups      through a workspace: see gemm/partials.cuh.
// No block waits for one outside its cluster, so any number of SMs will do.
//
// Parameters: those of gemm/hopper.cuh. The grid is clusters by groups.
#include "gemm/consumer.cuh"
#include "gemm/partials.cuh"
#include "gemm/quads.cuh"

// Leaves the sum of each run of `length` slots in its first. The length is 2, 4 or 8.
inline void add_runs(Quad (&sums)[LARGEST_CLUSTER], int length)
{
#pragma unroll
    for (int gap = 1; gap < LARGEST_CLUSTER; gap *= 2)
#pragma unroll
        for (int slot = 0; slot < LARGEST_CLUSTER; slot += 2 * gap)
            if (gap == 1 || gap < length)
                sums[slot] += sums[slot + gap];
}

// A read from another SM is slow, so each thread keeps eight in flight: all the parts of one quad,
// or of two or four quads if there are few parts.
inline void add_parts(const split_arguments &arguments, const Team &team, Tile tile)
{
    Quads quads(arguments.output, tile.row, tile.column);
    Epilogue epilogue(arguments.output, tile.batch);
    int split = arguments.loads.split;
    int slots_log2 = split > 4 ? 3 : split > 2 ? 2 : 1; // for each quad
    int slots_mask = (1 << slots_log2) - 1;
    int stride = split * CONSUMER_THREADS;

#pragma unroll 1
    for (int first =
             (int(threadIdx.x) / WARP * split + team.index) * WARP + int(threadIdx.x) % WARP;
         first < quads.count; first += stride * (LARGEST_CLUSTER >> slots_log2)) {
        Quad sums[LARGEST_CLUSTER];
#pragma unroll
        for (int slot = 0; slot < LARGEST_CLUSTER; slot++) {
            int quad = first + (slot >> slots_log2) * stride;
            int part = slot & slots_mask;
            sums[slot] = {};
            if (part < split && quad < quads.count)
                sums[slot] = load_from_cluster(cluster_address(
                    stage_address(0) + Quads::offset(quad) * sizeof(Sum), team.rank_in(part)));
        }
        add_runs(sums, slots_mask + 1);
#pragma unroll
        for (int slot = 0; slot < LARGEST_CLUSTER; slot += 2) {
            int quad = first + (slot >> slots_log2) * stride;
            if ((slot & slots_mask) == 0 && quad < quads.count)
                deliver(epilogue, arguments.partials, sums[slot], quads.row(quad),
                        quads.column(quad));
        }
    }
}

inline void consume(const split_arguments &arguments, const Team &team, Consumer consumer,
                    Tile tile, int steps)
{
    Sum sums[SUMS];
    wait_for_previous_kernel();
    prefetch_scales(arguments.output, tile);
    consumer.multiply_all(sums, steps);

    Consumer::sync_all();
    int first_row = consumer.index * CONSUMER_ROWS + int(threadIdx.x) / WARP % 4 * 16;
#pragma unroll
    for (int strip = 0; strip < STRIPS; strip++)
        spill_fragments(reinterpret_cast<Sum *>(shared_memory + HEADER_BYTES),
                        first_row + strip * WGMMA_M, sums + strip * STRIP_SUMS);
    if (arguments.loads.split > 1)
        cluster_share();
    else
        Consumer::sync_all();
    add_parts(arguments, team, tile);
}

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    gemm(const __grid_constant__ split_arguments arguments)
{
    Team team(arguments.loads);
    int warp = warp_index();
    Ring ring = begin_start(arguments.loads, team, warp, arguments.left, arguments.right);
    Tile tile = team.tile(locate(arguments.walk, cluster_index()));
    Steps steps(arguments.loads.parts, int(blockIdx.y) * arguments.loads.split + team.index);
    if (warp >= PRODUCER_WARP) {
        if constexpr (TRADES_REGISTERS)
            registers_shrink<PRODUCER_REGISTERS>();
        if (warp == PRODUCER_WARP)
            Producer(arguments, team, ring).load_only(tile, steps);
        else
            finish_start(team);
        if (arguments.loads.split > 1) {
            cluster_arrive();
            cluster_wait();
        }
    } else {
        finish_start(team);
        if constexpr (TRADES_REGISTERS)
            registers_grow<CONSUMER_REGISTERS>();
        consume(arguments, team, Consumer(arguments.loads, team, warp), tile, steps.count);
    }
    // No block may leave while another still reads its sums.
    if (arguments.loads.split > 1) {
        cluster_arrive();
        cluster_wait();
    }
}
