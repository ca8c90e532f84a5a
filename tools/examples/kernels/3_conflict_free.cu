// Step 3: the same loop as step 2, with the layout of tiles.cuh.
#include "tiles.cuh"

#pragma jitgemm kernel conflict_free grid(n / TILE_N, m / TILE_M) block(THREADS) shared(TILE_BYTES)

__global__ __launch_bounds__(THREADS, BLOCKS_PER_SM) void conflict_free(
    int m, int n, int k, const float *a, const float *b, float *c)
{
    Patch patch;
    for (int start = 0; start < k; start += TILE_K) {
        Cargo cargo;
        cargo.load(a, b, n, k, start);
        cargo.store(shared_tiles[0]);
        __syncthreads();
        patch.multiply(shared_tiles[0]);
        __syncthreads();
    }
    patch.store(c, n);
}
