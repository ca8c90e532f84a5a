// Groups of blocks that divide k among them leave their sums in a workspace, and a second kernel
// adds those in a fixed order. No block waits for another, so any number of SMs will do. A block's
// group is blockIdx.y.
#pragma once

#include "device/sync.cuh"
#include "gemm/epilogue.cuh"
#include "gemm/walk.cuh"

inline i64 partial_index(int m, int n, int groups, int group, Tile place)
{
    return (i64(place.batch * groups + group) * m + place.row) * ceil_div(n, QUAD) +
           place.column / QUAD;
}

// To D or, if there are groups, to their workspace. The row is one of the product's.
inline void deliver(const Epilogue &epilogue, void *partials, Quad sums, int row, int column)
{
    if (!partials)
        epilogue.store_quad(sums, row, column);
    else if (column < epilogue.n)
        static_cast<Quad *>(
            partials)[partial_index(epilogue.m, epilogue.n, int(gridDim.y), int(blockIdx.y),
                                    {row, column, epilogue.batch})] = sums;
}

extern "C" __global__ void __launch_bounds__(COMBINE_WARPS *WARP)
    combine(const __grid_constant__ combine_arguments arguments)
{
    static_assert(COMBINE_QUADS == WARP);
    __shared__ Quad warp_sums[COMBINE_WARPS][COMBINE_QUADS];
    int m = int(arguments.output.m);
    int n = int(arguments.output.n);
    int lane = int(threadIdx.x) % WARP;
    int warp = int(threadIdx.x) / WARP;
    let_next_kernel_start();
#pragma unroll 1
    for (int first = int(blockIdx.x) * COMBINE_QUADS; first < arguments.quads;
         first += int(gridDim.x) * COMBINE_QUADS) {
        int quad = min(first + lane, arguments.quads - 1);
        int line = quad / ceil_div(n, QUAD);
        Tile place = {BATCHED ? line % m : line, quad % ceil_div(n, QUAD) * QUAD,
                      BATCHED ? line / m : 0};
        wait_for_previous_kernel();
        Quad sum = {};
#pragma unroll 4
        for (int group = warp; group < arguments.groups; group += COMBINE_WARPS)
            sum += static_cast<const Quad *>(
                arguments.partials)[partial_index(m, n, arguments.groups, group, place)];
        warp_sums[warp][lane] = sum;
        __syncthreads();
        if (warp == 0 && first + lane < arguments.quads) {
#pragma unroll
            for (int other = 1; other < COMBINE_WARPS; other++)
                sum += warp_sums[other][lane];
            Epilogue(arguments.output, place.batch).store_quad(sum, place.row, place.column);
        }
        __syncthreads();
    }
}
