// GEMM on Hopper for small tiles, where the time goes to memory and to latency. Usually the
// weights are the left operand and a few tokens the right one, and enough blocks share each SM to
// keep memory busy. Each block takes one tile and one part of k.
//
// Sums go to D straight from their fragments. If a cluster divides k, every block first sends each
// fragment to the inbox of the block that owns it, which adds the parts in fp32 in a fixed order.
// Nothing waits but for its own data.
//
// Parameters: those of gemm/hopper.cuh and gemm/fragments.cuh.
#include "gemm/consumer.cuh"
#include "gemm/fragments.cuh"

// A fragment is 16 x 8 of the product: four sums in each lane of a warp.
constexpr int CONSUMER_WARPS = CONSUMER_THREADS / WARP;
constexpr int WARP_FRAGMENTS = TILE_N / 8;
constexpr int FRAGMENTS = SKINNY_FRAGMENTS(TILE_M, TILE_N);

static_assert(STRIPS == 1 && !TRADES_REGISTERS && FRAGMENTS == CONSUMER_WARPS * WARP_FRAGMENTS);
static_assert(FRAGMENT_BYTES == WARP * sizeof(Quad));

inline u32 inbox_barrier()
{
    return shared_address(shared_memory) + HOPPER_BARRIER_BYTES - MBARRIER_BYTES;
}

// Parts own the fragments in turn. Part p's sums of fragment f lie at place f - owner + p.
inline void add_parts(const hopper_arguments &arguments, const Team &team, int warp,
                      const Sum (&sums)[SUMS], const FragmentWriter &writer)
{
    int split = arguments.loads.split;
    u32 inbox = stage_address(arguments.loads.stages) + threadIdx.x % WARP * sizeof(Quad);
#pragma unroll
    for (int i = 0; i < WARP_FRAGMENTS; i++) {
        int index = i * CONSUMER_WARPS + warp;
        int owner = index & (split - 1);
        u32 rank = team.rank_in(owner);
        send_to_cluster(
            cluster_address(inbox + (index - owner + team.index) * FRAGMENT_BYTES, rank),
            four_of(sums, i), cluster_address(inbox_barrier(), rank));
    }

#pragma unroll 1
    for (int first = warp * split; first + team.index < FRAGMENTS;
         first += CONSUMER_WARPS * split) {
        mbarrier_wait(inbox_barrier(), 0);
        Quad sum = {};
#pragma unroll
        for (int part = 0; part < LARGEST_CLUSTER; part++)
            if (part < split)
                sum += load_shared<Quad>(inbox + (first + part) * FRAGMENT_BYTES);
        u32 index = first + team.index;
        writer.store<1>(sum.at, 16 * int(index % CONSUMER_WARPS), 8 * int(index / CONSUMER_WARPS));
    }
}

inline void open_inbox(int split, const Team &team)
{
    int owned = (FRAGMENTS - team.index + split - 1) & -split; // fragments, times their parts
    mbarrier_init(inbox_barrier(), 1);
    mbarrier_expect(inbox_barrier(), owned * FRAGMENT_BYTES);
    mbarrier_publish();
}

inline void consume(const hopper_arguments &arguments, const Team &team, int warp, Tile tile,
                    int steps)
{
    finish_start(team);
    Consumer consumer(arguments.loads, team, warp);
    wait_for_previous_kernel();
    FragmentWriter writer(arguments.output, tile.batch, tile.row, tile.column);
    Sum sums[SUMS];
    prefetch_scales(arguments.output, tile);
    consumer.multiply_all(sums, steps);
    if (arguments.loads.split > 1) {
        if (!team.multicasts())
            cluster_wait();
        return add_parts(arguments, team, warp, sums, writer);
    }
    writer.store<WARP_FRAGMENTS>(sums, 16 * warp, 0);
}

// The grid is a cluster for each matrix of the batch, by clusters down, by clusters across.
extern "C" __global__ void __launch_bounds__(THREADS, 1)
    gemm(const __grid_constant__ hopper_arguments arguments)
{
    Team team(arguments.loads);
    int warp = warp_index();
    // No block may send before every inbox is open. If a cluster barrier is part of the start, it
    // covers that too; otherwise there is one whose wait comes just before the sending.
    bool splits = arguments.loads.split > 1;
    if (splits && warp == 0 && elect_one())
        open_inbox(arguments.loads.split, team);
    Ring ring = begin_start(arguments.loads, team, warp, arguments.left, arguments.right);
    if (splits && !team.multicasts())
        cluster_arrive();
    Tile tile = team.tile({int(blockIdx.y), int(blockIdx.z), BATCHED ? int(cluster_index()) : 0});
    Steps steps(arguments.loads.parts, team.index);
    if (warp == PRODUCER_WARP) {
        Producer(arguments, team, ring).load_only(tile, steps);
        if (splits && !team.multicasts())
            cluster_wait();
    } else {
        consume(arguments, team, warp, tile, steps.count);
    }
}
