// How a warp reads its fragments of a left operand that goes through registers.
#pragma once

#include "gemm/hopper.cuh"

#if IS_PACKED
// Decodes a strip's packed weights, slice after slice.
class HeldRows
{
  public:
    uint4 read(u32 stage, int band, int strip, int k)
    {
        if (k % PACKED_DEPTH == 0)
            read_block(stage + (band * STRIPS + strip) * Left::SLAB_BYTES, k / PACKED_DEPTH);
        int slice = k % PACKED_DEPTH / PACKED_SLICE;
        return decode_weights(codes[slice / 4].at[slice % 4], scales, slice);
    }

  private:
    void read_block(u32 slab, int block)
    {
        u32 band = threadIdx.x / WARP % 4;
        u32 lane = threadIdx.x % WARP;
        constexpr int WORDS = smaller<int>(BlockScales::BYTES / sizeof(u32), 4); // in one load
#pragma unroll
        for (int i = 0; i < BlockScales::BYTES / int(sizeof(u32)); i += WORDS) {
            auto words = load_shared<Run<u32, WORDS>>(
                slab + swizzled_at(block, BlockScales::offset(band, lane / 4) + i * sizeof(u32)));
#pragma unroll
            for (int j = 0; j < WORDS; j++)
                scales.words[i + j] = words.at[j];
        }
#pragma unroll
        for (int half = 0; half < 2; half++)
            codes[half] =
                load_shared<Run<u32, 4>>(slab + swizzled_at(block, codes_offset(band, half, lane)));
    }

    static u32 swizzled_at(int block, u32 offset)
    {
        offset += block * BLOCK_BYTES;
        return swizzled(offset / SLAB_ROW_BYTES, offset % SLAB_ROW_BYTES / 16) + offset % 16;
    }

    BlockScales scales;
    Run<u32, 4> codes[2];
};
#else
// Reads 4-byte elements of the left operand into a warp's fragments.
class HeldRows
{
  public:
    static uint4 read(u32 stage, int band, int strip, int k)
    {
        u32 offset = own_offset(band);
        if (!LEFT_ACROSS) {
            u32 four[4];
            load_matrices<false>(stage +
                                     Left::offset(strip * WGMMA_M, k / SLAB_WIDTH * SLAB_WIDTH) +
                                     (offset ^ k % SLAB_WIDTH * ELEMENT_BYTES),
                                 four);
            return {four[0], four[1], four[2], four[3]};
        }
        constexpr u32 eight_rows = 8 * ELEMENT_BYTES;
        constexpr u32 four_of_k = swizzled(4, 0);
        stage += Left::offset(strip * WGMMA_M, k);
        uint2 first = {load_shared<u32>(stage + offset),
                       load_shared<u32>(stage + (offset ^ eight_rows))};
        uint2 second = {load_shared<u32>(stage + (offset ^ four_of_k)),
                        load_shared<u32>(stage + (offset ^ four_of_k ^ eight_rows))};
        uint2 near = reads_far_first() ? second : first;
        uint2 far = reads_far_first() ? first : second;
        return {near.x, near.y, far.x, far.y};
    }

  private:
    // Across k, half the lanes take the halves of k in the other order. They then use other banks.
    static bool reads_far_first()
    {
        return threadIdx.x & 16;
    }

    static u32 own_offset(int band)
    {
        u32 lane = threadIdx.x % WARP;
        u32 row = band * CONSUMER_ROWS + threadIdx.x / WARP % 4 * 16;
        if (!LEFT_ACROSS)
            return swizzled(row + lane % 16, lane / 16);
        row += lane / 4;
        return row / SLAB_WIDTH * Left::SLAB_BYTES + row % 4 * ELEMENT_BYTES +
               swizzled(lane % 4 + (reads_far_first() ? 4 : 0), row % SLAB_WIDTH / 4);
    }
};
#endif
