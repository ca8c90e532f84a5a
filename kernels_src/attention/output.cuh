// Stores a band's output from its registers, 16 bytes to a thread.
#pragma once

#include "attention/softmax.cuh"

// Ends one of the thread's rows, and gives its normaliser.
inline float conclude(const Softmax &softmax, int half, const attention_call &call,
                      const Sequence &sequence, Query query, int column)
{
    Tally tally = softmax.tally(half);
    tally.store_log(call, sequence, query,
                    (column + first_column() == 0) & (query.position < sequence.queries.count));
    return tally.normaliser();
}

// The sums are those of the columns from `column` on.
template <int COUNT>
inline void store_row(const float (&sums)[COUNT], int half, float normaliser,
                      const attention_call &call, const Sequence &sequence, Query query, int column)
{
    constexpr int WIDTH = 2 * COUNT;
    int own = int(threadIdx.x % ROW_LANES) * PIECE_COLUMNS;
    int room = query.position < sequence.queries.count ? smaller(DIM - column, WIDTH) - own : 0;
    Element *to = sequence.query_row<Element>(call.out, query.head, query.position) + column + own;
#pragma unroll
    for (int first = 0; first < WIDTH; first += ROW_LANES * PIECE_COLUMNS) {
        u32 words[ROW_LANES] = {};
#pragma unroll
        for (int i = 0; i < ROW_LANES; i++) {
            int at = (first + i * PIECE_COLUMNS) / 2 + 2 * half;
            if (at < COUNT)
                words[i] = narrow_pair(sums[at] * normaliser, sums[at + 1] * normaliser, Element{});
        }
        transpose_words(words);
        store_if(reinterpret_cast<uint4 *>(to + first),
                 uint4{words[0], words[1], words[2], words[3]}, first < room);
    }
}
