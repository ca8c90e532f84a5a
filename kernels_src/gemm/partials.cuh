// Groups of blocks that divide k among them leave their sums in a workspace, and a second kernel
// adds those in a fixed order. No block waits for another, so any number of SMs will do. A block's
// group is blockIdx.y. Not for batches.
#pragma once

#include "device/sync.cuh"
#include "gemm/epilogue.cuh"

inline i64 partial_index(int m, int n, int group, int row, int column)
{
    return (i64(group) * m + row) * ceil_div(n, QUAD) + column / QUAD;
}

// To D or, if there are groups, to their workspace. The row is one of the product's.
inline void deliver(const Epilogue &epilogue, void *partials, Quad sums, int row, int column)
{
    if (!partials)
        epilogue.store_quad(sums, row, column);
    else if (column < epilogue.n)
        static_cast<Quad *>(
            partials)[partial_index(epilogue.m, epilogue.n, int(blockIdx.y), row, column)] = sums;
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
    int quad = int(blockIdx.x) * COMBINE_QUADS + lane;
    int row = quad / ceil_div(n, QUAD);
    int column = quad % ceil_div(n, QUAD) * QUAD;
    let_next_kernel_start();
    wait_for_previous_kernel();

    Quad sum = {};
    if (row < m) {
#pragma unroll 4
        for (int group = warp; group < arguments.groups; group += COMBINE_WARPS)
            sum += static_cast<const Quad *>(
                arguments.partials)[partial_index(m, n, group, row, column)];
    }
    warp_sums[warp][lane] = sum;
    __syncthreads();
    if (warp == 0 && row < m) {
#pragma unroll
        for (int other = 1; other < COMBINE_WARPS; other++)
            sum += warp_sums[other][lane];
        Epilogue(arguments.output, 0).store_quad(sum, row, column);
    }
}
