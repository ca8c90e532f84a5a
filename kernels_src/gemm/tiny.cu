// 16-bit GEMM on Hopper for products so small that latency is all. There is no tensor map and no
// pipeline: threads load both operands straight into mma fragments, all at once if they can.
//
// A block takes one small tile, its warps take steps of k in turn, and their sums meet in shared
// memory. A cluster divides k further, and its first block adds the parts. All in a fixed order.
//
// A thread's 16 bytes are eight neighbours in k, which is not the order that mma defines. Both
// operands are permuted alike, so the products are the same.
//
// Parameters: those of gemm/epilogue.cuh, and
//   DTYPE           f16 or bf16
//   TILE_M, TILE_N  multiples of 16 and of 8
//   WARPS
//   UNROLL          steps that a warp has in flight
//   SWAP            1 if the left operand is B, and the product is C's transpose
// The grid is parts of k by tiles down by tiles across.
#include "device/mma.cuh"
#include "device/shared.cuh"
#include "device/sync.cuh"
#include "device/tma.cuh"
#include "gemm/quads.cuh"
#include "gemm/tiny.h"

constexpr int THREADS = WARPS * WARP;
constexpr int HALF_STEP = 4 * TINY_VECTOR; // the four lanes of a row load this much of it
constexpr int LOADS = UNROLL * TINY_STEP / HALF_STEP;
constexpr int ROUND = UNROLL * WARPS * TINY_STEP; // of k, for the whole block
constexpr int TILE_FLOATS = SUMS_BYTES(TILE_M, TILE_N, SWAP) / sizeof(float);
constexpr int TILE_QUADS = TILE_M * TILE_N / QUAD;
constexpr int INBOX = TINY_INBOX_OFFSET(TILE_M, TILE_N, SWAP, WARPS);

static_assert(TILE_M % 16 == 0 && TILE_N % 8 == 0 && TILE_M + TILE_N <= THREADS);

// A tile's rows of one operand. Lanes 4g to 4g + 3 hold rows g, g + 8, and so on. A row beyond the
// matrix repeats the last one: its sums are never stored.
template <int ROWS>
struct Rows {
    const Element *next[ROWS / 8];

    Rows(const tiny_operand &operand, int first_row, int k)
    {
#pragma unroll
        for (int i = 0; i < ROWS / 8; i++) {
            int row = min(first_row + 8 * i + int(threadIdx.x) % WARP / 4, operand.rows - 1);
            next[i] = static_cast<const Element *>(operand.data) + row * operand.ld + k;
            compute_now(next[i]);
        }
    }

    void load(uint4 (&to)[ROWS / 8], int offset, bool inside) const
    {
#pragma unroll
        for (int i = 0; i < ROWS / 8; i++)
            to[i] = load_or_zero(next[i] + offset, inside);
    }

    void advance()
    {
#pragma unroll
        for (int i = 0; i < ROWS / 8; i++)
            next[i] += ROUND;
    }
};

template <int ROWS>
inline void prefetch_rows(const tiny_operand &operand, int first_row, int row, int begin, int end)
{
    if (row < ROWS && first_row + row < operand.rows)
        prefetch_bytes(static_cast<const Element *>(operand.data) + (first_row + row) * operand.ld +
                           begin,
                       (end - begin) * sizeof(Element));
}

// `left_of_k` counts from this thread's first load, and `warp_left_of_k` from its warp's.
inline void multiply(Rows<TILE_M> &left, Rows<TILE_N> &right, int left_of_k, int warp_left_of_k,
                     float (&sums)[TILE_M / 16][TILE_N / 2])
{
#pragma unroll 1
    for (int done = 0; done < warp_left_of_k; done += ROUND) {
        uint4 a[LOADS][TILE_M / 8];
        uint4 b[LOADS][TILE_N / 8];
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
            int offset = i / 2 * WARPS * TINY_STEP + i % 2 * HALF_STEP;
            left.load(a[i], offset, done + offset < left_of_k);
            right.load(b[i], offset, done + offset < left_of_k);
        }
        // Otherwise ptxas saves registers by holding loads back until earlier ones have landed.
        __syncwarp();
        left.advance();
        right.advance();
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
#pragma unroll
            for (int m = 0; m < TILE_M / 16; m++) {
#pragma unroll
                for (int n = 0; n < TILE_N / 8; n++) {
                    uint4 top = a[i][2 * m];
                    uint4 bottom = a[i][2 * m + 1];
                    float *to = &sums[m][4 * n];
                    mma(to, top.x, bottom.x, top.y, bottom.y, b[i][n].x, b[i][n].y);
                    mma(to, top.z, bottom.z, top.w, bottom.w, b[i][n].z, b[i][n].w);
                }
            }
        }
    }
}

inline void add_and_store(const gemm_output &output, const Quads &quads, const float *warp_tiles)
{
    Epilogue epilogue(output, 0);
    u32 barrier = shared_address(shared_memory);
    Quad *inbox = reinterpret_cast<Quad *>(shared_memory + INBOX);
#pragma unroll 1
    for (int quad = int(threadIdx.x); quad < quads.count; quad += THREADS) {
        Quad sum = {};
#pragma unroll
        for (int warp = 0; warp < WARPS; warp++)
            sum += *reinterpret_cast<const Quad *>(warp_tiles + warp * TILE_FLOATS +
                                                   Quads::offset(quad));
        if (blockIdx.x > 0) {
            u32 slot = shared_address(&inbox[(blockIdx.x - 1) * TILE_QUADS + quad]);
            send_to_cluster(cluster_address(slot, 0), sum, cluster_address(barrier, 0));
            continue;
        }
        if (gridDim.x > 1)
            mbarrier_wait(barrier, 0);
#pragma unroll 4
        for (u32 part = 1; part < gridDim.x; part++)
            sum += inbox[(part - 1) * TILE_QUADS + quad];
        epilogue.store_quad(sum, quads.row(quad), quads.column(quad));
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    gemm(const __grid_constant__ tiny_arguments arguments)
{
    if (arguments.trigger == TRIGGER_AT_START)
        let_next_kernel_start();
    int row = int(blockIdx.y) * TILE_M;
    int column = int(blockIdx.z) * TILE_N;
    int begin = int(blockIdx.x) * arguments.part_k;
    int end = min(arguments.k, begin + arguments.part_k);
    int warp_k = begin + int(threadIdx.x) / WARP * TINY_STEP;
    int k = warp_k + int(threadIdx.x) % 4 * TINY_VECTOR;
    Rows<TILE_M> left(arguments.left, row, k);
    Rows<TILE_N> right(arguments.right, column, k);
    Quads quads(arguments.output, row, column);

    // Of the blocks that read a row, the first prefetches it.
    if (arguments.prefetch && column == 0)
        prefetch_rows<TILE_M>(arguments.left, row, int(threadIdx.x), begin, end);
    if (arguments.prefetch && row == 0)
        prefetch_rows<TILE_N>(arguments.right, column, THREADS - 1 - int(threadIdx.x), begin, end);
    if (gridDim.x > 1) {
        if (blockIdx.x == 0 && threadIdx.x == 0) {
            mbarrier_init(shared_address(shared_memory), 1);
            mbarrier_expect(shared_address(shared_memory),
                            (gridDim.x - 1) * quads.count * sizeof(Quad));
            mbarrier_publish();
        }
        cluster_arrive();
    }
    wait_for_previous_kernel();
    if (arguments.trigger == TRIGGER_AFTER_WAIT)
        let_next_kernel_start();

    float sums[TILE_M / 16][TILE_N / 2] = {};
    multiply(left, right, end - k, end - warp_k, sums);
    if (arguments.trigger == TRIGGER_AFTER_LOADS)
        let_next_kernel_start();

    float *warp_tiles = reinterpret_cast<float *>(shared_memory + TINY_BARRIER_BYTES);
#pragma unroll
    for (int m = 0; m < TILE_M / 16; m++)
        spill_fragments(warp_tiles + threadIdx.x / WARP * TILE_FLOATS, 16 * m, sums[m]);
    if (gridDim.x > 1)
        cluster_wait();
    __syncthreads();
    add_and_store(arguments.output, quads, warp_tiles);
}
