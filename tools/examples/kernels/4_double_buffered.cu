// Step 4: the next tiles are on their way while these are multiplied. With two places for them in
// shared memory, one barrier a step is enough.
#include "tiles.cuh"

#pragma jitgemm require k > 0
#pragma jitgemm kernel double_buffered grid(n / TILE_N, m / TILE_M) block(THREADS) \
    shared(2 * TILE_BYTES)

__global__ __launch_bounds__(THREADS, BLOCKS_PER_SM) void double_buffered(
    int m, int n, int k, const float *a, const float *b, float *c)
{
    Patch patch;
    Cargo cargo;
    cargo.load(a, b, n, k, 0);
    for (int start = 0, side = 0; start < k; start += TILE_K, side ^= 1) {
        cargo.store(shared_tiles[side]);
        __syncthreads();
        if (start + TILE_K < k)
            cargo.load(a, b, n, k, start + TILE_K);
        patch.multiply(shared_tiles[side]);
    }
    patch.store(c, n);
}
