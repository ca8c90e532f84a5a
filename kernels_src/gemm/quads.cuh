// An epilogue of ordinary stores, for any alignment of D: fragments go to a tile of sums in shared
// memory, and from there to D in quads of four neighbours in a row.
//
// Parameters: TILE_M, TILE_N, SWAP.
#pragma once

#include "gemm/epilogue.cuh"

constexpr int SUMS_TILE_ROWS = SUMS_ROWS(TILE_M, TILE_N, SWAP);
constexpr int SUMS_TILE_QUADS = (SWAP ? TILE_M : TILE_N) / QUAD; // in a row
constexpr int SUMS_TILE_PITCH = SUMS_PITCH(TILE_M, TILE_N, SWAP);

// Stores a warp's 16 x TILE_N sums, laid out as mma and wgmma do, from row `first` of the product.
inline void spill_fragments(Sum *tile, int first, const Sum *sums)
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
            *reinterpret_cast<Run<Sum, 2> *>(&tile[row * SUMS_TILE_PITCH + column]) = {sums[i],
                                                                                       sums[i + 1]};
        }
    }
}

// A tile's quads, numbered row by row, and their places in D.
struct Quads {
    int first_row, first_column;
    int count; // in the rows that D has

    // From the product's first row and column.
    Quads(const gemm_output &output, int row, int column)
        : first_row(SWAP ? column : row), first_column(SWAP ? row : column),
          count(max(0, min(SUMS_TILE_ROWS, int(output.m) - first_row)) * SUMS_TILE_QUADS)
    {
    }

    static int offset(u32 quad) // in sums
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
