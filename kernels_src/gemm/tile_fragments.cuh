// Stores a consumer's part of a tile straight from its fragments.
#pragma once

#include "gemm/consumer.cuh"
#include "gemm/fragments.cuh"

// Not a loop: at the end of another, one is not always unrolled, and the sums then go to local
// memory.
template <int FIRST>
inline void store_fragments_from(const FragmentWriter &writer, const Sum (&sums)[SUMS])
{
    constexpr int FRAGMENTS = TILE_N / 8;
    constexpr int AT_ONCE = FRAGMENTS % 4 == 0 ? 4 : FRAGMENTS % 2 == 0 ? 2 : 1;
    writer.store<AT_ONCE>(sums + QUAD * FIRST, FIRST / FRAGMENTS * WGMMA_M, FIRST % FRAGMENTS * 8);
    if constexpr (FIRST + AT_ONCE < STRIPS * FRAGMENTS)
        store_fragments_from<FIRST + AT_ONCE>(writer, sums);
}

inline void store_fragments(const gemm_output &output, const Consumer &consumer, Tile tile,
                            const Sum (&sums)[SUMS], int end_row = 0)
{
    int row = tile.row + consumer.band() * CONSUMER_ROWS + int(threadIdx.x / WARP % 4 * 16);
    store_fragments_from<0>(FragmentWriter(output, tile.batch, row, tile.column, end_row), sums);
}
