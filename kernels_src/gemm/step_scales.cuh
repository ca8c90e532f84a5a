// How the scales of FP8 blocks reach the consumers. The producer's lanes copy them to a ring of
// slots, several steps at a time because a line's lie together in memory. They land with the first
// of those steps.
#pragma once

#include "device/global.cuh"
#include "device/shared.cuh"
#include "device/sync.cuh"
#include "device/wgmma.cuh"
#include "gemm/hopper.h"
#include "gemm/walk.cuh"

constexpr bool HAS_BLOCK_SCALES = SCALE_A >= SCALE_1X128;

// One operand's part of a slot.
template <bool IS_B, int EXTENT>
struct SideScales {
    static constexpr int FORM = IS_B ? SCALE_B : SCALE_A;
    static constexpr int GRAIN = SCALE_GRAIN(EXTENT, FORM);
    static constexpr int COUNT = HAS_BLOCK_SCALES ? SCALE_ENTRIES(EXTENT, FORM) : 0;

    // Of each 16 lines of the right operand, the four that a thread needs lie together.
    static constexpr int place_of(int entry)
    {
        constexpr bool INTERLEAVED = GRAIN == 1 && IS_B != SWAP;
        return INTERLEAVED ? entry / 16 * 16 + entry / 2 % 4 * 4 + entry / 8 % 2 * 2 + entry % 2
                           : entry;
    }

#if SCALE_A || SCALE_B
    static const float *address(const gemm_output &output, int batch, int line)
    {
        const gemm_matrix &scales = output.scales[IS_B];
        u32 inside = min(line, int(IS_B ? output.n : output.m) - 1);
        i64 offset = FORM == SCALE_128X128 ? inside / SCALE_BLOCK * scales.ld
                     : FORM == SCALE_1X128 ? inside * scales.ld
                     : FORM == SCALE_LINE  ? inside
                                           : 0;
        return static_cast<const float *>(scales.data) + batch * scales.stride + offset;
    }

    // This lane's step, for every few entries. Those beyond the matrix reach no sum that is stored.
    static void copy(u32 to, const gemm_output &output, int batch, int origin, int step,
                     bool wanted)
    {
        constexpr int AT_ONCE = WARP / SCALE_BATCH;
        int own = int(threadIdx.x % WARP / SCALE_BATCH);
        int inside = smaller(EXTENT, int(IS_B ? output.n : output.m) - origin);
        const float *from = address(output, batch, origin + own * GRAIN) + step;
        i64 stride = AT_ONCE * output.scales[IS_B].ld;
        to += place_of(own) * sizeof(float);
#pragma unroll
        for (int first = 0; first < EXTENT / GRAIN; first += AT_ONCE) {
            int line = (first + own) * GRAIN;
            copy_async<sizeof(float)>(to + place_of(first) * sizeof(float), from,
                                      wanted && line < inside);
            from = GRAIN == 1 ? from + stride
                              : address(output, batch, origin + line + AT_ONCE * GRAIN) + step;
        }
    }

    // Brings those of the epilogue into the L2.
    static void prefetch(const gemm_output &output, int batch, int origin)
    {
        int offset = int(threadIdx.x % WARP * (CACHE_LINE_BYTES / sizeof(float)));
        if (FORM != SCALE_NONE)
            prefetch_line(address(output, batch, origin + min(offset, EXTENT - 1)));
    }
#endif
};

using LeftScales = SideScales<SWAP, TILE_M>;
using RightScales = SideScales<!SWAP, TILE_N>;
constexpr int SLOT_ENTRIES = LeftScales::COUNT + RightScales::COUNT;
constexpr int RIGHT_SCALES_AT = LeftScales::COUNT * sizeof(float);
constexpr int HEADER_BYTES =
    HOPPER_BARRIER_BYTES + (HAS_BLOCK_SCALES ? SCALE_RING_BYTES(SLOT_ENTRIES) : 0);

// Of the block's step with this number, counted over all its tiles.
inline u32 slot_address(u32 number)
{
    return shared_address(shared_memory) + HOPPER_BARRIER_BYTES +
           number % SCALE_SLOTS(SLOT_ENTRIES) * SCALE_PITCH(SLOT_ENTRIES);
}

// The producer's side.
struct ScaleFetcher {
    u32 number = 0, fetched = 0; // of steps

    // Before the arrival at the stage's barrier. The tile has so many steps left, this one
    // included.
    void fetch([[maybe_unused]] const gemm_output &output, [[maybe_unused]] Tile tile,
               [[maybe_unused]] int step, [[maybe_unused]] int left, [[maybe_unused]] u32 barrier)
    {
#if SCALE_A >= SCALE_1X128
        if (number++ != fetched)
            return;
        int own = int(threadIdx.x % SCALE_BATCH);
        u32 slot = slot_address(fetched + own);
        LeftScales::copy(slot, output, tile.batch, tile.row, step + own, own < left);
        RightScales::copy(slot + RIGHT_SCALES_AT, output, tile.batch, tile.column, step + own,
                          own < left);
        fetched += smaller<int>(left, SCALE_BATCH);
        mbarrier_await_copies(barrier);
        __syncwarp();
#endif
    }
};

// What multiplies a thread's sums of one product, which has WIDTH columns of the tile from `column`
// on. `row` is the first of the thread's two.
template <int WIDTH>
class Factors
{
  public:
    // Before the product's wait, so that this takes no time.
    Factors(u32 slot, int row, int column)
    {
        if constexpr (HAS_BLOCK_SCALES && RightScales::GRAIN == 1) {
            float left = load_shared<float>(slot + row / LeftScales::GRAIN * sizeof(float));
            u32 right = slot + RIGHT_SCALES_AT + (column + threadIdx.x % 4 * QUAD) * sizeof(float);
#pragma unroll
            for (int i = 0; i < COUNT; i += QUAD) {
                auto four = load_shared<Run<float, QUAD>>(right + 4 * i * sizeof(float));
#pragma unroll
                for (int j = 0; j < smaller(QUAD, COUNT - i); j++)
                    values[i + j] = rounded_product(left, four.at[j]);
            }
        } else if constexpr (HAS_BLOCK_SCALES) {
            const float left[] = {load_shared<float>(slot + row * sizeof(float)),
                                  load_shared<float>(slot + (row + 8) * sizeof(float))};
#pragma unroll
            for (int i = 0; i < COUNT; i += 2) {
                int grain =
                    min((column + i / 2 * SPAN) / RightScales::GRAIN, RightScales::COUNT - 1);
                float right = load_shared<float>(slot + RIGHT_SCALES_AT + grain * sizeof(float));
                values[i] = rounded_product(left[0], right);
                values[i + 1] = rounded_product(left[1], right);
            }
        }
        if constexpr (HAS_BLOCK_SCALES)
            wgmma_pin(values);
    }

    // Of sum i.
    float at(int i) const
    {
        if (!HAS_BLOCK_SCALES)
            return 1;
        return values[RightScales::GRAIN == 1 ? i / 4 * 2 + i % 2
                                              : i / 4 * 8 / SPAN * 2 + i / 2 % 2];
    }

  private:
    // Columns that share a factor, if the right operand's scales are for whole blocks.
    static constexpr int SPAN = smaller(RightScales::GRAIN, WIDTH & -WIDTH);
    static constexpr int COUNT = RightScales::GRAIN == 1 ? WIDTH / 4 : 2 * (WIDTH / SPAN);

    float values[COUNT];
};

// For the epilogue's scales, by a whole warp before a tile's steps.
inline void prefetch_scales([[maybe_unused]] const gemm_output &output, [[maybe_unused]] Tile tile)
{
#if (SCALE_A || SCALE_B) && SCALE_A < SCALE_1X128
    LeftScales::prefetch(output, tile.batch, tile.row);
    RightScales::prefetch(output, tile.batch, tile.column);
#endif
}
