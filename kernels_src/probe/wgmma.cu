// Rate and latency of Hopper's widest wgmma on DTYPE, with both operands in shared memory.
//
// A rate is that of a GEMM's main loop: two warpgroups, each with its own 64 rows of A, share a
// tile of B. A round is one stage. In `products` the stages are always full, and in `fed_products`
// TMA refills them from the L2, which costs power and so lowers the clock.
#include "device/ring.cuh"
#include "device/shared.cuh"
#include "device/tma.cuh"
#include "device/wgmma.cuh"
#include "probe/harness.cuh"

constexpr int WARPGROUPS = PROBE_THREADS / WARPGROUP;
constexpr int SUMS = WGMMA_M * PROBE_TILE_N / WARPGROUP;
constexpr u32 A_BYTES = PROBE_TILE_M * PROBE_ROW_BYTES;
constexpr u32 STAGE_BYTES = A_BYTES + PROBE_TILE_N * PROBE_ROW_BYTES;
constexpr u32 OPERAND_BYTES = PROBE_STAGES * STAGE_BYTES;
constexpr u32 STEP_BYTES = WGMMA_K * ELEMENT_BYTES;

static_assert(PROBE_WGMMA_BYTES == OPERAND_BYTES + PROBE_STAGES * Ring::BARRIER_BYTES_PER_STAGE);
static_assert(PROBE_TILE_M == WARPGROUPS * WGMMA_M && PROBE_TILE_N == 256);
WGMMA_DEFINE(multiply, 256, 0, 0)

// One warpgroup's part of the tile.
class Product
{
  public:
    Product()
    {
        u32 first_row = warp_index() / (WARPGROUP / WARP) * WGMMA_M;
        a = wgmma_descriptor(shared_address(shared_memory) + first_row * PROBE_ROW_BYTES, 0);
        b = wgmma_descriptor(shared_address(shared_memory) + A_BYTES, 0);
        wgmma_pin(sums);
    }

    // Starts on the first BYTES of each of the stage's rows.
    template <u32 BYTES = PROBE_ROW_BYTES>
    void add(u32 stage)
    {
        wgmma_begin();
#pragma unroll
        for (u32 step = 0; step < BYTES; step += STEP_BYTES) {
            u32 at = stage * STAGE_BYTES + step;
            multiply(sums, wgmma_advance(a, at), wgmma_advance(b, at), 1);
        }
        wgmma_commit();
    }

    void finish(const probe_arguments &arguments)
    {
        wgmma_wait<0>();
        wgmma_pin(sums);
        keep(arguments, sums[0]);
    }

  private:
    u64 a, b;
    Sum sums[SUMS] = {};
};

inline void fill_stages(const probe_arguments &arguments)
{
    auto *vectors = reinterpret_cast<Vector *>(shared_memory);
    for (u32 i = 0; i < OPERAND_BYTES / sizeof(Vector) / blockDim.x; i++)
        vectors[i * blockDim.x + threadIdx.x] = own_data<Vector>(arguments, int(i));
    fence_for_tma();
    __syncthreads();
}

PROBE(products)
{
    fill_stages(arguments);
    Product product;
    repeat(arguments, [&](u32 round) {
        product.add(round % PROBE_STAGES);
        wgmma_wait<1>();
    });
    product.finish(arguments);
}

// One instruction in each round, from its fence to the end of the wait for it.
PROBE(product_chain)
{
    fill_stages(arguments);
    Product product;
    repeat(arguments, [&](int) {
        product.add<STEP_BYTES>(0);
        wgmma_wait<0>();
    });
    product.finish(arguments);
}

// The blocks of a cluster share B, and each fetches one box of it for all. Clusters share boxes as
// those of a patch of a GEMM's tiles would.
inline void feed(const probe_arguments &arguments, Ring &ring)
{
    static_assert(A_BYTES == PROBE_TILE_BYTES && STAGE_BYTES == (1 + PROBE_CLUSTER) * A_BYTES);
    constexpr u32 patch_columns = 8;
    constexpr u16 all_blocks = (1 << PROBE_CLUSTER) - 1;
    u32 rank = cluster_rank();
    u32 b_box = cluster_index() % patch_columns * PROBE_CLUSTER + rank;
    u32 a_box = (patch_columns + cluster_index() / patch_columns) * PROBE_CLUSTER + rank;
    u32 boxes = (patch_columns + ceil_div(cluster_count(), patch_columns)) * PROBE_CLUSTER;
    u64 policy = cache_policy(false);
#pragma unroll 1
    for (int round = 0; round < arguments.rounds; round++, ring.advance()) {
        auto corner = [&](u32 box) {
            u32 offset = (round * boxes + box) * PROBE_TILE_BYTES & arguments.mask;
            return int3{0, int(offset / PROBE_ROW_BYTES), 0};
        };
        u32 barrier = ring.claim();
        u32 stage = shared_address(shared_memory) + ring.stage() * STAGE_BYTES;
        mbarrier_expect(barrier, STAGE_BYTES);
        tma_load(stage, &arguments.map, corner(a_box), barrier, policy);
        tma_multicast(stage + (1 + rank) * PROBE_TILE_BYTES, &arguments.map, corner(b_box), barrier,
                      policy, all_blocks);
    }
    ring.drain();
}

inline void consume(const probe_arguments &arguments, Ring &ring)
{
    u32 signalled_rank = threadIdx.x % WARPGROUP;
    bool signals = signalled_rank < PROBE_CLUSTER;
    u32 previous = 0;
    Product product;
    repeat(arguments, [&](int round) {
        ring.wait();
        product.add(ring.stage());
        wgmma_wait<1>();
        if (signals && round > 0)
            ring.release(previous, signalled_rank);
        previous = ring.stage();
        ring.advance();
    });
    product.finish(arguments);
    if (signals)
        ring.release(previous, signalled_rank);
}

extern "C" __global__ void __launch_bounds__(PROBE_FED_THREADS)
    fed_products(const __grid_constant__ probe_arguments arguments)
{
    static_assert(PROBE_FED_THREADS == PROBE_THREADS + WARP);
    int warp = warp_index();
    Ring ring(shared_address(shared_memory) + OPERAND_BYTES, PROBE_STAGES);
    ring.init(warp, WARPGROUPS * PROBE_CLUSTER);
    cluster_arrive();
    cluster_wait();
    if (warp < PROBE_THREADS / WARP)
        consume(arguments, ring);
    else if (elect_one())
        feed(arguments, ring);
}
