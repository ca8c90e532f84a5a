// Step 2: a block keeps tiles of A and B in shared memory, and a thread keeps a patch of C in
// registers. Each number that is loaded then serves many products.
#include "sgemm.cuh"

#pragma jitgemm tune TILE_M = 16, 32, 64, 128, 256
#pragma jitgemm tune TILE_N = 16, 32, 64, 128, 256
#pragma jitgemm tune TILE_K = 8, 16, 32
#pragma jitgemm tune PATCH_M = 1, 2, 4, 8, 16
#pragma jitgemm tune PATCH_N = 1, 2, 4, 8, 16
#pragma jitgemm let THREADS = (TILE_M / PATCH_M) * (TILE_N / PATCH_N)
#pragma jitgemm require THREADS >= 64 && PATCH_M * PATCH_N <= 128
#pragma jitgemm require (TILE_M + TILE_N) * TILE_K * 4 <= 48 * 1024
#pragma jitgemm require m % TILE_M == 0 && n % TILE_N == 0 && k % TILE_K == 0
#pragma jitgemm kernel tiled grid(n / TILE_N, m / TILE_M) block(THREADS)

template <int ROWS, int COLUMNS>
__device__ void copy_tile(float (&tile)[ROWS][COLUMNS], const float *from, int pitch)
{
#pragma unroll 8
    for (int start = 0; start < ROWS * COLUMNS; start += THREADS)
        if (int i = start + threadIdx.x; ROWS * COLUMNS >= THREADS || i < ROWS * COLUMNS)
            tile[i / COLUMNS][i % COLUMNS] = from[i / COLUMNS * pitch + i % COLUMNS];
}

__global__ __launch_bounds__(THREADS) void tiled(int m, int n, int k, const float *a,
                                                 const float *b, float *c)
{
    __shared__ float a_tile[TILE_M][TILE_K];
    __shared__ float b_tile[TILE_K][TILE_N];
    int row = threadIdx.x / (TILE_N / PATCH_N) * PATCH_M;
    int column = threadIdx.x % (TILE_N / PATCH_N) * PATCH_N;
    a += blockIdx.y * TILE_M * k;
    b += blockIdx.x * TILE_N;
    c += blockIdx.y * TILE_M * n + blockIdx.x * TILE_N;

    float sums[PATCH_M][PATCH_N] = {};
    for (int start = 0; start < k; start += TILE_K) {
        copy_tile(a_tile, a + start, k);
        copy_tile(b_tile, b + start * n, n);
        __syncthreads();
#pragma unroll 4
        for (int step = 0; step < TILE_K; step++)
#pragma unroll
            for (int i = 0; i < PATCH_M; i++)
#pragma unroll
                for (int j = 0; j < PATCH_N; j++)
                    sums[i][j] += a_tile[row + i][step] * b_tile[step][column + j];
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < PATCH_M; i++)
#pragma unroll
        for (int j = 0; j < PATCH_N; j++)
            c[(row + i) * n + column + j] = sums[i][j];
}
