// The scales of FP8 blocks that a consumer's thread needs in a step: see gemm/consumer.cuh.
//
// Where the right operand has one for 128 lines, each wgmma's width lies within such a block.
#pragma once

#include "gemm/hopper.cuh"

#if SCALE_A >= SCALE_1X128
class StepScales
{
  public:
    void begin(const gemm_output &from, Tile tile, int band, int first_step)
    {
#pragma unroll
        for (int i = 0; i < 2 * STRIPS; i++)
            places[i] = place_of(from, SWAP, tile.batch, tile.row + own_row(band, i));
#pragma unroll
        for (int i = 0; i < RIGHT_COUNT; i++) {
            int line = RIGHT_BY_LINES ? i / 2 * 8 + i % 2 + int(threadIdx.x % 4 * 2) : i * WIDTH_1;
            places[2 * STRIPS + i] = place_of(from, !SWAP, tile.batch, tile.column + line);
        }
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            places[i] += first_step;
            // Otherwise each step works the addresses out again, while the tensor cores wait.
            compute_now(places[i]);
            next[i] = load_global(places[i]);
        }
        steps_left = int(from.scale_steps) - 1 - first_step;
    }

    // The loads are a step ahead.
    void advance()
    {
        int stride = steps_left-- > 0;
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            current[i] = next[i];
            places[i] += stride;
            next[i] = load_global(places[i]);
        }
    }

    // Of sum i of a product, which is a strip's first or second.
    float at(int strip, int second, int i) const
    {
        int right = RIGHT_BY_LINES ? i / 4 * 2 + i % 2 : second;
        return rounded_product(current[2 * strip + i / 2 % 2], current[2 * STRIPS + right]);
    }

  private:
    static constexpr bool RIGHT_BY_LINES = (SWAP ? SCALE_A : SCALE_B) == SCALE_1X128;
    static constexpr int RIGHT_COUNT = RIGHT_BY_LINES ? TILE_N / 4 : WIDTH_2 ? 2 : 1;
    static constexpr int COUNT = 2 * STRIPS + RIGHT_COUNT;
    static_assert(TILE_K == SCALE_BLOCK &&
                  (RIGHT_BY_LINES ? WIDTH_2 == 0 : SCALE_BLOCK % WIDTH_1 == 0));

    static const float *place_of(const gemm_output &from, bool is_b, int batch, int line)
    {
        const gemm_matrix &scales = from.scales[is_b];
        line = min(line, int(is_b ? from.n : from.m) - 1);
        line /= (is_b ? SCALE_B : SCALE_A) == SCALE_128X128 ? SCALE_BLOCK : 1;
        return static_cast<const float *>(scales.data) + batch * scales.stride + line * scales.ld;
    }

    const float *places[COUNT] = {};
    float current[COUNT] = {}, next[COUNT] = {};
    int steps_left = 0;
};
#else
struct StepScales {
    // Brings the epilogue's scales into the L2.
    static void begin([[maybe_unused]] const gemm_output &from, [[maybe_unused]] Tile tile, int,
                      int)
    {
#if SCALE_A || SCALE_B
        bool is_b = threadIdx.x / WARP % 2;
        bool is_left = is_b == SWAP;
        int form = is_b ? SCALE_B : SCALE_A;
        int offset = int(threadIdx.x % WARP * (CACHE_LINE_BYTES / sizeof(float)));
        int line = form == SCALE_LINE ? (is_left ? tile.row : tile.column) + offset : 0;
        const gemm_matrix &scales = from.scales[is_b];
        prefetch_line_if(static_cast<const float *>(scales.data) + tile.batch * scales.stride +
                             line,
                         (form != SCALE_NONE) & (offset < (is_left ? TILE_M : TILE_N)) &
                             (line < int(is_b ? from.n : from.m)));
#endif
    }

    static void advance()
    {
    }

    static float at(int, int, int)
    {
        return 1;
    }
};
#endif
