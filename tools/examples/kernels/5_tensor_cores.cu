// Step 5: tensor cores, which round the inputs to tf32. Tiles arrive through a ring of STAGES
// asynchronous copies, and each warp owns a WARP_M x WARP_N part of the block's tile.
//
// The copies and the product are jitgemm's wrappers: device/mma.cuh says which lane holds what.
#define DTYPE DTYPE_TF32
#include "device/global.cuh"
#include "device/mma.cuh"
#include "device/shared.cuh"
#include "sgemm.cuh"

#pragma jitgemm flops 2 * m * n * k in tf32
#pragma jitgemm tolerance 4e-3
#pragma jitgemm tune TILE_M = 64, 128, 256
#pragma jitgemm tune TILE_N = 64, 128, 256
#pragma jitgemm tune TILE_K = 16, 32
#pragma jitgemm tune WARP_M = 32, 64
#pragma jitgemm tune WARP_N = 32, 64
#pragma jitgemm tune STAGES = 2..4
#pragma jitgemm let THREADS = (TILE_M / WARP_M) * (TILE_N / WARP_N) * 32
#pragma jitgemm let STAGE_BYTES = (TILE_M * (TILE_K + 4) + TILE_K * (TILE_N + 8)) * 4
#pragma jitgemm require CAPABILITY >= 80
#pragma jitgemm require m % TILE_M == 0 && n % TILE_N == 0 && k % TILE_K == 0
#pragma jitgemm kernel tensor_cores grid(n / TILE_N, m / TILE_M) block(THREADS) \
    shared(STAGES * STAGE_BYTES)

// With this padding, the 32 lanes that load a fragment meet 32 banks.
struct Stage {
    float a[TILE_M][TILE_K + 4];
    float b[TILE_K][TILE_N + 8];
};
static_assert(sizeof(Stage) == STAGE_BYTES);

template <int COLUMNS, int ROWS, int PITCH>
__device__ void start_copy(float (&tile)[ROWS][PITCH], const float *from, int pitch, bool wanted)
{
#pragma unroll
    for (int start = 0; start < ROWS * COLUMNS; start += 4 * THREADS) {
        int i = start + 4 * threadIdx.x;
        copy_async<16>(shared_address(&tile[i / COLUMNS][i % COLUMNS]),
                       from + i / COLUMNS * pitch + i % COLUMNS, wanted && i < ROWS * COLUMNS);
    }
}

using Sums = float[WARP_M / 16][WARP_N / 8][4];

// `row` and `column` are the warp's first.
__device__ void multiply(const Stage &stage, int row, int column, Sums &sums)
{
    int g = threadIdx.x % WARP / 4;
    int q = threadIdx.x % 4;
#pragma unroll
    for (int step = 0; step < TILE_K; step += MMA_K) {
        u32 b[WARP_N / 8][2];
#pragma unroll
        for (int j = 0; j < WARP_N / 8; j++)
            for (int half = 0; half < 2; half++)
                b[j][half] = round_to_tf32(stage.b[step + q + 4 * half][column + 8 * j + g]);
#pragma unroll
        for (int i = 0; i < WARP_M / 16; i++) {
            u32 a[4];
            for (int part = 0; part < 4; part++)
                a[part] = round_to_tf32(
                    stage.a[row + 16 * i + g + part % 2 * 8][step + q + part / 2 * 4]);
#pragma unroll
            for (int j = 0; j < WARP_N / 8; j++)
                mma(sums[i][j], a[0], a[1], a[2], a[3], b[j][0], b[j][1]);
        }
    }
}

__global__ __launch_bounds__(THREADS) void tensor_cores(int m, int n, int k, const float *a,
                                                        const float *b, float *c)
{
#if __CUDA_ARCH__ >= 800
    Stage *stages = reinterpret_cast<Stage *>(shared_memory);
    int row = threadIdx.x / WARP / (TILE_N / WARP_N) * WARP_M;
    int column = threadIdx.x / WARP % (TILE_N / WARP_N) * WARP_N;
    int steps = k / TILE_K;
    auto fetch = [&](int step) {
        Stage &stage = stages[step % STAGES];
        start_copy<TILE_K>(stage.a, a + blockIdx.y * TILE_M * k + step * TILE_K, k, step < steps);
        start_copy<TILE_N>(stage.b, b + step * TILE_K * n + blockIdx.x * TILE_N, n, step < steps);
        copy_async_commit();
    };

    Sums sums = {};
    for (int step = 0; step < STAGES - 1; step++)
        fetch(step);
    for (int step = 0; step < steps; step++) {
        copy_async_wait<STAGES - 2>();
        __syncthreads();
        fetch(step + STAGES - 1); // into the stage that every warp has just left
        multiply(stages[step % STAGES], row, column, sums);
    }

    c += (blockIdx.y * TILE_M + row + threadIdx.x % WARP / 4) * n;
    c += blockIdx.x * TILE_N + column + threadIdx.x % 4 * 2;
#pragma unroll
    for (int i = 0; i < WARP_M / 16; i++)
#pragma unroll
        for (int j = 0; j < WARP_N / 8; j++)
            for (int half = 0; half < 2; half++)
                (float2 &)c[(16 * i + 8 * half) * n + 8 * j] = {sums[i][j][2 * half],
                                                               sums[i][j][2 * half + 1]};
#endif
}
