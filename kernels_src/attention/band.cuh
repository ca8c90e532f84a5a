// A band is the 16 queries that a warp has in one tensor-core product.
//
// mma.sync and wgmma lay sums out alike. A thread has two of the band's rows, lane / 4 and 8 more,
// and its sum i is in row i / 2 % 2 of those and column 8 * (i / 4) + 2 * (lane % 4) + i % 2.
#pragma once

#include "device/integers.cuh"

constexpr int BAND = 16;
constexpr int ROW_LANES = 4;     // that share a row
constexpr int PIECE_COLUMNS = 8; // of which each of those has two

constexpr int half_of(int sum)
{
    return sum / 2 % 2;
}

// From the thread's first.
constexpr int column_of(int sum)
{
    return 8 * (sum / 4) + sum % 2;
}

inline int first_column()
{
    return int(threadIdx.x % ROW_LANES * 2);
}

inline int row_in_band(int half)
{
    return int(threadIdx.x % WARP / ROW_LANES) + 8 * half;
}

// Its position may lie beyond the sequence.
struct Query {
    int head, position;
};

// Among the four lanes of a row, word i of lane j changes places with word j of lane i.
inline void transpose_words(u32 (&words)[ROW_LANES])
{
#pragma unroll
    for (int bit = 1; bit < ROW_LANES; bit *= 2) {
        bool upper = threadIdx.x & bit;
#pragma unroll
        for (int i = 0; i < ROW_LANES; i++) {
            if (i & bit)
                continue;
            u32 received = __shfl_xor_sync(ALL_LANES, upper ? words[i] : words[i + bit], bit);
            words[i] = upper ? received : words[i];
            words[i + bit] = upper ? words[i + bit] : received;
        }
    }
}
