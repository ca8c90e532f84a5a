// Rate and latency of Hopper's widest wgmma on DTYPE, with both operands in shared memory.
//
// The rate is that of a GEMM's main loop whose stages are always full: two warpgroups, each with
// its own 64 rows of A, share a tile of B.
#include "device/shared.cuh"
#include "device/sync.cuh"
#include "device/tma.cuh"
#include "device/wgmma.cuh"
#include "probe/harness.cuh"

static_assert(PROBE_TILE_M == PROBE_THREADS / WARPGROUP * WGMMA_M && PROBE_TILE_N == 256);
WGMMA_DEFINE(multiply, 256, 0, 0)

constexpr u32 STAGE_BYTES = PROBE_OPERAND_BYTES / PROBE_STAGES;
constexpr u32 STEP_BYTES = WGMMA_K * ELEMENT_BYTES;
constexpr int SUMS = WGMMA_M * PROBE_TILE_N / WARPGROUP;

// Calls work(sums, a, b) in each round, with the descriptors of the first stage.
template <class Work>
inline void repeat_on_operands(const probe_arguments &arguments, Work work)
{
    auto *vectors = reinterpret_cast<Vector *>(shared_memory);
    for (u32 i = 0; i < PROBE_OPERAND_BYTES / sizeof(Vector) / blockDim.x; i++)
        vectors[i * blockDim.x + threadIdx.x] = own_data<Vector>(arguments, int(i));
    fence_for_tma();
    __syncthreads();

    u32 start = shared_address(shared_memory);
    u32 first_row = warp_index() / (WARPGROUP / WARP) * WGMMA_M;
    u64 a = wgmma_descriptor(start + first_row * PROBE_ROW_BYTES, 0);
    u64 b = wgmma_descriptor(start + PROBE_TILE_M * PROBE_ROW_BYTES, 0);
    float sums[SUMS] = {};
    wgmma_pin(sums);
    repeat(arguments, [&](int) { work(sums, a, b); });
    wgmma_wait<0>();
    wgmma_pin(sums);
    keep(arguments, sums[0]);
}

PROBE(products)
{
    repeat_on_operands(arguments, [](float *sums, u64 a, u64 b) {
#pragma unroll
        for (u32 stage = 0; stage < PROBE_OPERAND_BYTES; stage += STAGE_BYTES) {
            wgmma_begin();
#pragma unroll
            for (u32 at = stage; at < stage + PROBE_ROW_BYTES; at += STEP_BYTES)
                multiply(sums, wgmma_advance(a, at), wgmma_advance(b, at), 1);
            wgmma_commit();
            wgmma_wait<1>();
        }
    });
}

// One instruction in each round, from its fence to the end of the wait for it.
PROBE(product_chain)
{
    repeat_on_operands(arguments, [](float *sums, u64 a, u64 b) {
        wgmma_begin();
        multiply(sums, a, b, 1);
        wgmma_commit();
        wgmma_wait<0>();
    });
}
