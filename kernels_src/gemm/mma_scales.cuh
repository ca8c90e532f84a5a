// The scales of FP8 blocks that a warp of the mma family needs in a step. Its part of the step lies
// within one block of k, and within one block of the operand that has a scale for 128 lines.
#pragma once

#include "gemm/portable.cuh"

constexpr bool HAS_BLOCK_SCALES = SCALE_A >= SCALE_1X128;

#if SCALE_A >= SCALE_1X128
// Each lane loads the scales of a line or two, and shuffles hand them to the lanes with the sums.
class WarpScales
{
  public:
    WarpScales(const gemm_output &from, Tile corner, int first_k)
        : k(first_k), last_block(int(from.scale_steps) - 1)
    {
        int first_line = (A_BY_LINES ? corner.row : corner.column) + int(threadIdx.x % WARP);
        int last_line = int(A_BY_LINES ? from.m : from.n) - 1;
#pragma unroll
        for (int i = 0; i < LOADS; i++)
            places[i] = place_of(from.scales[!A_BY_LINES], corner.batch,
                                 min(first_line + i * WARP, last_line));
        int other =
            A_BY_LINES ? min(corner.column, int(from.n) - 1) : min(corner.row, int(from.m) - 1);
        places[LOADS] = place_of(from.scales[A_BY_LINES], corner.batch, other / SCALE_BLOCK);
        load();
    }

    // The loads are a step ahead.
    void advance()
    {
        int own = int(A_BY_LINES ? threadIdx.x % WARP / 4 : threadIdx.x % 4 * 2);
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            int line = A_BY_LINES ? 8 * i : i / 2 * 8 + i % 2;
            current[i] = __shfl_sync(ALL_LANES, rounded_product(next[line / WARP], next[LOADS]),
                                     line % WARP + own);
        }
        k += TILE_K;
        load();
    }

    // For the warp's product i down and j across.
    void add(int i, int j, const float (&slice)[4], float (&sums)[4]) const
    {
#pragma unroll
        for (int x = 0; x < 4; x++)
            sums[x] = fmaf(slice[x], current[A_BY_LINES ? 2 * i + x / 2 : 2 * j + x % 2], sums[x]);
    }

  private:
    static constexpr bool A_BY_LINES = SCALE_A == SCALE_1X128;
    static constexpr int LOADS = ceil_div(A_BY_LINES ? WARP_M : WARP_N, WARP);
    static constexpr int COUNT = A_BY_LINES ? WARP_M / 8 : WARP_N / 4;
    static_assert(larger(WARP_K, larger(WARP_M, WARP_N)) <= SCALE_BLOCK);

    static const float *place_of(const gemm_matrix &scales, int batch, int line)
    {
        return static_cast<const float *>(scales.data) + batch * scales.stride + line * scales.ld;
    }

    void load()
    {
#pragma unroll
        for (int i = 0; i <= LOADS; i++)
            next[i] = places[i][min(int(u32(k) / SCALE_BLOCK), last_block)];
    }

    const float *places[LOADS + 1] = {}; // the last is the block's
    float next[LOADS + 1] = {}, current[COUNT] = {};
    int k, last_block;
};
#else
struct WarpScales {
    WarpScales(const gemm_output &, Tile, int)
    {
    }

    static void advance()
    {
    }

    template <class T>
    static void add(int, int, const T (&slice)[4], T (&sums)[4])
    {
#pragma unroll
        for (int x = 0; x < 4; x++)
            sums[x] += slice[x];
    }
};
#endif
