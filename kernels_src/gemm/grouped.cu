// Grouped GEMM on Hopper. Blocks stay on their SMs, and each warp finds their tiles from the counts
// of rows in device memory, so an empty group costs nothing and its matrix of B is never read.
//
// One tensor map serves all of A. A tile may load rows of the next group, but stores only its own.
// A cluster's blocks have the same rows, which they share by multicast.
//
// Parameters: those of gemm/hopper.cuh and gemm/fragments.cuh.
#include "gemm/groups.cuh"
#include "gemm/tile_fragments.cuh"

// A cluster's tiles in turn.
class Tiles
{
  public:
    Tile tile = {}; // in the product, which may be D's transpose
    int end_row = 0;

    Tiles(const gemm_output &output, const Team &team)
        : groups(output, SWAP ? TILE_M << team.m_log2 : TILE_N << team.n_log2),
          own(SWAP ? team.m * TILE_M : team.n * TILE_N)
    {
    }

    // False if there is none left.
    bool advance()
    {
        GroupTile found;
        if (!groups.find(number, found))
            return false;
        number += cluster_count();
        int column = found.tile.column + own;
        tile = {SWAP ? column : found.tile.row, SWAP ? found.tile.row : column, found.tile.batch};
        end_row = found.end_row;
        return true;
    }

  private:
    Groups<SWAP ? TILE_N : TILE_M> groups;
    int own;
    u32 number = cluster_index();
};

inline void produce(const hopper_arguments &arguments, const Team &team, Ring ring)
{
    Producer producer(arguments, team, ring);
    finish_start(team);
    wait_for_previous_kernel();
    for (Tiles tiles(arguments.output, team); tiles.advance();)
#pragma unroll 1
        for (int step = 0; step < arguments.loads.parts.steps; step++)
            producer.load(tiles.tile, step, arguments.loads.parts.steps - step);
    producer.finish();
}

inline void consume(const hopper_arguments &arguments, const Team &team, Consumer consumer)
{
    int steps = arguments.loads.parts.steps;
    wait_for_previous_kernel();
    Tiles tiles(arguments.output, team);
    for (bool skips = PINGPONG && consumer.index == 1;; skips = PINGPONG) {
        if (skips) {
            if (!tiles.advance())
                return;
            consumer.ring.skip(steps);
            consumer.await_turn();
        }
        if (!tiles.advance())
            return;
        Sum sums[SUMS];
        prefetch_scales(arguments.output, tiles.tile);
        consumer.start_all(sums, steps);
        if (PINGPONG)
            consumer.pass_turn();
        consumer.finish(sums);
        store_fragments(arguments.output, consumer, tiles.tile, sums, tiles.end_row);
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    gemm(const __grid_constant__ hopper_arguments arguments)
{
    run_roles(arguments);
}
