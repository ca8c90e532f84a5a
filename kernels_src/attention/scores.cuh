// From a band's sums of Q K^T to its scores: the cap, the additive mask, and the keys that are
// hidden.
#pragma once

#include "attention/band.cuh"
#include "attention/sequence.cuh"
#include "device/activation.cuh"
#include "device/global.cuh"

// What multiplies the sums of Q K^T, once capped, to make scores.
inline float product_scale(const attention_call &call)
{
    return SOFTCAP ? call.softcap : call.scale;
}

// Scores are kept in this unit, so that scaling them costs no instruction.
inline float score_unit(const attention_call &call)
{
    return MASK ? 1 : product_scale(call);
}

// The additive mask's elements for a thread's COUNT scores. Loading and adding are apart, so that a
// product can run in between.
template <int COUNT>
class Addends
{
  public:
    template <class Locate>
    void load(const attention_call &call, const Sequence &sequence, int key, Locate query)
    {
        const MaskElement *rows[2];
#pragma unroll
        for (int half = 0; half < 2; half++) {
            Query own = query(half);
            rows[half] = sequence.mask_row(call, own.head,
                                           smaller(own.position, sequence.queries.count - 1)) +
                         key;
        }
        u64 addresses = reinterpret_cast<u64>(rows[0]) | reinterpret_cast<u64>(rows[1]);
        int inside = sequence.keys.count - key;
        whole = __all_sync(ALL_LANES, (inside >= 2 * COUNT) & (addresses % sizeof(uint4) == 0));
#pragma unroll
        for (int half = 0; half < 2; half++) {
            if (whole)
                load_whole(pairs[half], rows[half]);
            else
                load_each(pairs[half], rows[half] + first_column(), inside - first_column());
        }
    }

    void add_to(float (&scores)[COUNT], float scale)
    {
        if constexpr (NARROW) {
            if (whole) {
#pragma unroll
                for (int i = 0; i < 2 * GROUPS; i++)
                    transpose_words(pairs[i % 2][i / 2]);
            }
        }
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            auto pair = bits_as<Elements>(pairs[half_of(i)][i / 4 / ROW_LANES][i / 4 % ROW_LANES]);
            scores[i] = fmaf(scores[i], scale, widen(pair.at[i % 2]));
        }
    }

  private:
    static constexpr bool NARROW = sizeof(MaskElement) == 2;
    static constexpr int PIECES = 2 * COUNT / PIECE_COLUMNS;
    static constexpr int GROUPS = ceil_div(PIECES, ROW_LANES);
    using Elements = Run<MaskElement, 2>;
    // Whole registers, so that no instruction waits for a load to take it apart.
    using Pair = Either<NARROW, u32, Elements>;
    using Row = Pair[GROUPS][ROW_LANES];

    // Of 16-bit elements a lane loads one whole piece in each group, to trade with its neighbours.
    static void load_whole(Row &to, const MaskElement *row)
    {
        if constexpr (NARROW) {
#pragma unroll
            for (int i = 0; i < GROUPS; i++) {
                int piece = i * ROW_LANES + int(threadIdx.x % ROW_LANES);
                uint4 words = load_or_zero(row + piece * PIECE_COLUMNS, piece < PIECES);
                to[i][0] = words.x;
                to[i][1] = words.y;
                to[i][2] = words.z;
                to[i][3] = words.w;
            }
        } else {
#pragma unroll
            for (int i = 0; i < PIECES; i++)
                to[i / ROW_LANES][i % ROW_LANES] =
                    *reinterpret_cast<const Pair *>(row + first_column() + i * PIECE_COLUMNS);
        }
    }

    static void load_each(Row &to, const MaskElement *row, int inside)
    {
#pragma unroll
        for (int i = 0; i < GROUPS * ROW_LANES; i++) {
            int x = i * PIECE_COLUMNS;
            to[i / ROW_LANES][i % ROW_LANES] = bits_as<Pair>(
                Elements{{i < PIECES && x < inside ? row[x] : MaskElement{},
                          i < PIECES && x + 1 < inside ? row[x + 1] : MaskElement{}}});
        }
    }

    Row pairs[2];
    int whole; // the same throughout the warp
};

// Turns the sums of Q K^T for the keys from `key` on into scores. `clear` has the keys that all the
// band's queries see, and query(half) is one of the thread's.
template <int COUNT, class Locate>
inline void shape_scores(float (&scores)[COUNT], Addends<COUNT> &addends,
                         const attention_call &call, const Sequence &sequence, int key, Span clear,
                         Locate query)
{
    int own_key = key + first_column();
    if (SOFTCAP) {
        // tanh.approx has 11 bits, and the cap would multiply its error.
        float steepness = float(2 * LOG2_E) * call.scale * reciprocal(call.softcap);
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            scores[i] = fmaf(falling_step(scores[i] * steepness), -2.0f, 1.0f);
    }
    if (MASK)
        addends.add_to(scores, product_scale(call));
    if ((!WINDOW || key >= clear.first) && key + 2 * COUNT <= clear.end)
        return;
    const Span seen[] = {sequence.seen_by(call, query(0).position),
                         sequence.seen_by(call, query(1).position)};
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        if (column_of(i) >= seen[half_of(i)].end - own_key ||
            (WINDOW && column_of(i) < seen[half_of(i)].first - own_key))
            scores[i] = MINUS_INFINITY;
}
