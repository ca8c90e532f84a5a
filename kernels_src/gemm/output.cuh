// An epilogue of ordinary stores, for any alignment of C: fragments go to a tile of sums in shared
// memory, and from there to C in quads of four neighbours in a row.
//
// Parameters: DTYPE, TILE_M, TILE_N, SWAP.
#pragma once

#include "device/element.cuh"
#include "gemm/output.h"

constexpr int QUAD = 4;
constexpr int SUMS_TILE_ROWS = SUMS_ROWS(TILE_M, TILE_N, SWAP);
constexpr int SUMS_TILE_QUADS = (SWAP ? TILE_M : TILE_N) / QUAD; // in a row
constexpr int SUMS_TILE_PITCH = SUMS_PITCH(TILE_M, TILE_N, SWAP);

// Stores a warp's 16 x TILE_N sums, laid out as mma and wgmma do, from row `first` of the product.
inline void spill_fragments(float *tile, int first, const float *sums)
{
    int lane = int(threadIdx.x) % WARP;
#pragma unroll
    for (int i = 0; i < TILE_N / 2; i += 2) {
        int row = first + lane / 4 + 8 * (i / 2 % 2);
        int column = 8 * (i / 4) + 2 * (lane % 4);
        if constexpr (SWAP) {
            tile[column * SUMS_TILE_PITCH + row] = sums[i];
            tile[(column + 1) * SUMS_TILE_PITCH + row] = sums[i + 1];
        } else {
            *reinterpret_cast<float2 *>(&tile[row * SUMS_TILE_PITCH + column]) = {sums[i],
                                                                                  sums[i + 1]};
        }
    }
}

// A tile's quads, numbered row by row, and their places in C.
struct Quads {
    int first_row, first_column;
    int count; // in the rows that C has

    // From the product's first row and column.
    Quads(const gemm_output &output, int row, int column)
        : first_row(SWAP ? column : row), first_column(SWAP ? row : column),
          count(max(0, min(SUMS_TILE_ROWS, output.m - first_row)) * SUMS_TILE_QUADS)
    {
    }

    static int offset(u32 quad) // in floats
    {
        return int(quad / SUMS_TILE_QUADS * SUMS_TILE_PITCH + quad % SUMS_TILE_QUADS * QUAD);
    }

    int row(u32 quad) const
    {
        return first_row + int(quad / SUMS_TILE_QUADS);
    }

    int column(u32 quad) const
    {
        return first_column + int(quad % SUMS_TILE_QUADS * QUAD);
    }
};

// The row is one of C's; the columns need not be.
inline void store_quad(const gemm_output &output, int row, int column, float4 sum)
{
    Element *c = static_cast<Element *>(output.c) + row * output.ldc + column;
    float values[QUAD] = {sum.x * output.alpha, sum.y * output.alpha, sum.z * output.alpha,
                          sum.w * output.alpha};
    if (output.quads_aligned && column + QUAD <= output.n) {
        if (output.reads_c) {
            uint2 old = *reinterpret_cast<const uint2 *>(c);
            values[0] += output.beta * widen_pair(old.x).x;
            values[1] += output.beta * widen_pair(old.x).y;
            values[2] += output.beta * widen_pair(old.y).x;
            values[3] += output.beta * widen_pair(old.y).y;
        }
        *reinterpret_cast<uint2 *>(c) = {narrow_pair(values[0], values[1]),
                                         narrow_pair(values[2], values[3])};
        return;
    }
#pragma unroll
    for (int i = 0; i < QUAD; i++)
        if (column + i < output.n)
            c[i] = narrow(output.reads_c ? values[i] + output.beta * widen(c[i]) : values[i]);
}
