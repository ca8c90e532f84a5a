// 16-bit GEMM on Hopper for small tiles, where the time goes to memory and to latency. Usually the
// weights are the left operand and a few tokens the right one, and enough blocks share each SM to
// keep memory busy. Each block takes one tile and one part of k.
//
// Sums go to C straight from their fragments. If a cluster divides k, every block first sends each
// fragment to the inbox of the block that owns it, which adds the parts in fp32 in a fixed order.
// Nothing waits but for its own data.
//
// Parameters: those of gemm/hopper.cuh, and READS_C.
#include "gemm/hopper.cuh"

// A fragment is 16 x 8 of the product: four sums in each lane of a warp.
constexpr int WARPS = CONSUMER_THREADS / WARP;
constexpr int WARP_FRAGMENTS = TILE_N / 8;
constexpr int FRAGMENTS = SKINNY_FRAGMENTS(TILE_M, TILE_N);

static_assert(STRIPS == 1 && !TRADES_REGISTERS && FRAGMENTS == WARPS * WARP_FRAGMENTS);
static_assert(FRAGMENT_BYTES == WARP * sizeof(float4));

inline u32 inbox_barrier()
{
    return shared_address(shared_memory) + HOPPER_BARRIER_BYTES - MBARRIER_BYTES;
}

// Where this lane's sums of the tile's first fragment belong in C.
struct Destination {
    const gemm_output &output;
    Element *corner;
    int rows, columns; // that C has, from there on

    Destination(const gemm_output &output, Tile tile) : output(output)
    {
        int lane = int(threadIdx.x) % WARP;
        int row = SWAP ? tile.column + 2 * (lane % 4) : tile.row + lane / 4;
        int column = SWAP ? tile.row + lane / 4 : tile.column + 2 * (lane % 4);
        corner = static_cast<Element *>(output.c) + row * output.ldc + column;
        rows = output.m - row;
        columns = output.n - column;
    }

    void store_one(int row, int column, float sum) const
    {
        Element *c = corner + row * output.ldc + column;
        if (row < rows && column < columns)
            *c = narrow(output.alpha * sum + (READS_C ? output.beta * widen(*c) : -0.0f));
    }

    void store_pair(int row, int column, float first, float second) const
    {
        if (column + 1 == columns)
            return store_one(row, column, first);
        u32 *c = reinterpret_cast<u32 *>(corner + row * output.ldc + column);
        if (row >= rows || column >= columns)
            return;
        float2 pair = {output.alpha * first, output.alpha * second};
        if constexpr (READS_C) {
            pair.x += output.beta * widen_pair(*c).x;
            pair.y += output.beta * widen_pair(*c).y;
        }
        *c = narrow_pair(pair.x, pair.y);
    }

    // `row` and `column` are the fragment's within the product's tile.
    void store(int row, int column, float4 sums) const
    {
        if constexpr (SWAP) {
            store_one(column, row, sums.x);
            store_one(column + 1, row, sums.y);
            store_one(column, row + 8, sums.z);
            store_one(column + 1, row + 8, sums.w);
        } else {
            store_pair(row, column, sums.x, sums.y);
            store_pair(row + 8, column, sums.z, sums.w);
        }
    }
};

// Parts own the fragments in turn. Part p's sums of fragment f lie at place f - owner + p.
inline void add_parts(const skinny_arguments &arguments, const Team &team, int warp,
                      const float (&sums)[SUMS], const Destination &destination)
{
    int split = arguments.split;
    u32 inbox = stage_address(arguments.loads.stages) + threadIdx.x % WARP * sizeof(float4);
#pragma unroll
    for (int i = 0; i < WARP_FRAGMENTS; i++) {
        int index = i * WARPS + warp;
        int owner = index & (split - 1);
        u32 rank = team.rank_in(owner);
        send_to_cluster(
            cluster_address(inbox + (index - owner + team.index) * FRAGMENT_BYTES, rank),
            four_of(sums, i), cluster_address(inbox_barrier(), rank));
    }

#pragma unroll 1
    for (int first = warp * split; first + team.index < FRAGMENTS; first += WARPS * split) {
        mbarrier_wait(inbox_barrier(), 0);
        float4 sum = {};
#pragma unroll
        for (int part = 0; part < LARGEST_CLUSTER; part++)
            if (part < split)
                sum += load_shared(inbox + (first + part) * FRAGMENT_BYTES);
        u32 index = first + team.index;
        destination.store(16 * int(index % WARPS), 8 * int(index / WARPS), sum);
    }
}

inline void consume(const skinny_arguments &arguments, const Team &team, Ring ring, int warp,
                    Tile tile, int steps)
{
    Consumer consumer(team, ring, warp);
    Destination destination(arguments.output, tile);
    wait_for_previous_kernel();
    float sums[SUMS];
    consumer.multiply_all(sums, steps);
    if (arguments.split > 1)
        return add_parts(arguments, team, warp, sums, destination);
#pragma unroll
    for (int i = 0; i < WARP_FRAGMENTS; i++)
        destination.store(16 * warp, 8 * i, four_of(sums, i));
}

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    gemm(const __grid_constant__ skinny_arguments arguments)
{
    Team team(arguments.loads);
    Ring ring = start_block(arguments.loads, team, arguments.left, arguments.right);
    Tile tile = team.tile(arguments.walk, cluster_index());
    Steps steps(arguments.parts, team.index);
    int warp = warp_index();

    // No block may send before every inbox is ready.
    bool splits = arguments.split > 1;
    if (splits) {
        if (warp == 0 && elect_one()) {
            int owned = (FRAGMENTS - team.index + arguments.split - 1) & -arguments.split;
            mbarrier_init(inbox_barrier(), 1);
            mbarrier_expect(inbox_barrier(), owned * FRAGMENT_BYTES);
            mbarrier_publish();
        }
        cluster_arrive();
    }
    if (warp == WARPS)
        Producer(arguments.loads, team, ring, arguments.left, arguments.right)
            .load_only(tile, steps);
    if (splits)
        cluster_wait();
    if (warp < WARPS)
        consume(arguments, team, ring, warp, tile, steps.count);
}
