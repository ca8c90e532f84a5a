// What steps 3 and 4 share: tiles that are read with no bank conflict, four floats at a time.
//
// A thread's patch is made of 4 x 4 squares that lie far apart, so that neighbouring threads read
// neighbouring float4s. With four threads across and PATCH_N = 8, a row of the tile belongs to
//
//     0000 1111 2222 3333 0000 1111 2222 3333
//
// A's tile is stored transposed, so that it is read in the same way.
#pragma once

#include "sgemm.cuh"

#pragma jitgemm tune TILE_M = 64, 128, 256
#pragma jitgemm tune TILE_N = 64, 128, 256
#pragma jitgemm tune TILE_K = 8, 16, 32
#pragma jitgemm tune PATCH_M = 4, 8, 16
#pragma jitgemm tune PATCH_N = 4, 8, 16
#pragma jitgemm tune BLOCKS_PER_SM = 1, 2
#pragma jitgemm let THREADS = (TILE_M / PATCH_M) * (TILE_N / PATCH_N)
// Of a pair of tiles. A's rows are padded, so that its transposing stores spread over the banks:
// over all of them if TILE_K is 8.
#pragma jitgemm let TILE_BYTES = (TILE_M + 4 + TILE_N) * TILE_K * 4
#pragma jitgemm require THREADS >= 64 && THREADS * 4 <= min(TILE_M, TILE_N) * TILE_K
// The sums must fit in the registers, with some to spare.
#pragma jitgemm require PATCH_M * PATCH_N + 32 <= min(255, 65536 / (THREADS * BLOCKS_PER_SM))
#pragma jitgemm require m % TILE_M == 0 && n % TILE_N == 0 && k % TILE_K == 0

constexpr int ACROSS = TILE_N / PATCH_N; // threads
constexpr int DOWN = TILE_M / PATCH_M;

struct alignas(16) Tiles {
    float a[TILE_K][TILE_M + 4];
    float b[TILE_K][TILE_N];
};
static_assert(sizeof(Tiles) == TILE_BYTES);

extern __shared__ Tiles shared_tiles[];

__device__ float4 &four(const float &first)
{
    return (float4 &)first;
}

// A thread's share of a pair of tiles, on its way from global to shared memory.
struct Cargo {
    static constexpr int OF_A = TILE_M * TILE_K / 4 / THREADS;
    static constexpr int OF_B = TILE_N * TILE_K / 4 / THREADS;
    float4 from_a[OF_A], from_b[OF_B];

    // Where the thread's float4 number `turn` lies in a tile of this width: x is its column.
    template <int WIDTH>
    __device__ static int2 place(int turn)
    {
        int first = 4 * (turn * THREADS + threadIdx.x);
        return {first % WIDTH, first / WIDTH};
    }

    __device__ void load(const float *a, const float *b, int n, int k, int start)
    {
#pragma unroll
        for (int turn = 0; turn < OF_A; turn++) {
            auto [x, y] = place<TILE_K>(turn);
            from_a[turn] = four(a[(blockIdx.y * TILE_M + y) * k + start + x]);
        }
#pragma unroll
        for (int turn = 0; turn < OF_B; turn++) {
            auto [x, y] = place<TILE_N>(turn);
            from_b[turn] = four(b[(start + y) * n + blockIdx.x * TILE_N + x]);
        }
    }

    __device__ void store(Tiles &tiles) const
    {
#pragma unroll
        for (int turn = 0; turn < OF_A; turn++) {
            auto [x, y] = place<TILE_K>(turn);
            tiles.a[x][y] = from_a[turn].x;
            tiles.a[x + 1][y] = from_a[turn].y;
            tiles.a[x + 2][y] = from_a[turn].z;
            tiles.a[x + 3][y] = from_a[turn].w;
        }
#pragma unroll
        for (int turn = 0; turn < OF_B; turn++) {
            auto [x, y] = place<TILE_N>(turn);
            four(tiles.b[y][x]) = from_b[turn];
        }
    }
};

struct Patch {
    alignas(16) float sums[PATCH_M][PATCH_N] = {};

    __device__ static int row(int i)
    {
        return (i / 4 * DOWN + threadIdx.x / ACROSS) * 4 + i % 4;
    }

    __device__ static int column(int j)
    {
        return (j / 4 * ACROSS + threadIdx.x % ACROSS) * 4 + j % 4;
    }

    __device__ void multiply(const Tiles &tiles)
    {
#pragma unroll 8
        for (int step = 0; step < TILE_K; step++) {
            alignas(16) float a[PATCH_M], b[PATCH_N];
#pragma unroll
            for (int i = 0; i < PATCH_M; i += 4)
                four(a[i]) = four(tiles.a[step][row(i)]);
#pragma unroll
            for (int j = 0; j < PATCH_N; j += 4)
                four(b[j]) = four(tiles.b[step][column(j)]);
#pragma unroll
            for (int i = 0; i < PATCH_M; i++)
#pragma unroll
                for (int j = 0; j < PATCH_N; j++)
                    sums[i][j] += a[i] * b[j];
        }
    }

    __device__ void store(float *c, int n) const
    {
        c += blockIdx.y * TILE_M * n + blockIdx.x * TILE_N;
#pragma unroll
        for (int i = 0; i < PATCH_M; i++)
#pragma unroll
            for (int j = 0; j < PATCH_N; j += 4)
                four(c[row(i) * n + column(j)]) = four(sums[i][j]);
    }
};
