// Moves runs of a row between memory and registers, at any alignment.
//
// Runs are counted from the aligned address at or before the start of an output's row, so all but
// the first and last are stored as one:
//
//     memory    |. . . x x x x x|x x x x x x x x|x x . . . . . .|
//     window     first = 3                       end = 2
//
// An input that lies otherwise is read as the aligned pieces around each run. A piece may take
// in a row's neighbours, but nothing beyond the operand's span.
//
// Parameters:
//   DTYPE, OUT_DTYPE, BATCHED, GATHER, SCATTER
//   IN0 to IN3   INPUT_FORM of each slot
//   RUN          elements; no operand's run has more than 16 bytes
//   SPACING
#pragma once

#include "device/global.cuh"
#include "device/registers.cuh"
#include "device/streaming.cuh"
#include "device/sync.cuh"
#include "gemm/output.h"
#include "operator/grid.h"

using Out = Stored<OUT_DTYPE>;
using Values = Run<float, RUN>;
constexpr int FORM_OF_X = INPUT_FORM(PER_ELEMENT, DTYPE);
constexpr bool HAS_WHOLE_RUNS = SPACING == SPACING_ALIGNED || RUN == 1;

// Which of a run's elements are in the row. `end` may be beyond the run, or negative.
struct Window {
    int first, end;

    // For the run that starts at that column, which may be just before the row.
    static Window at(i64 column, i64 columns)
    {
        constexpr int far = 1 << 30;
        i64 left = columns - column;
        return {column < 0 ? int(-column) : 0,
                u64(left) < far ? int(left) : far & ~int(left >> 63)};
    }

    Window only_if(bool wanted) const
    {
        return {first, wanted ? end : 0};
    }

    // A bit for each element. Tests of bits cost less than comparisons.
    u32 mask() const
    {
        return ((1u << min(max(end, 0), RUN)) - 1) >> first << first;
    }

    bool has(int i) const
    {
        return HAS_WHOLE_RUNS ? end > 0 : mask() >> i & 1;
    }

    bool has_any() const
    {
        return HAS_WHOLE_RUNS ? end > 0 : end > first;
    }

    bool has_all() const
    {
        return HAS_WHOLE_RUNS ? end > 0 : first == 0 && end >= RUN;
    }

    // For the rare run at a row's end. Its tests stay here, and hold no registers elsewhere.
    template <class Visit>
    void each(Visit visit) const
    {
        Window own = RUN > 1 ? Window{int(disguised(first)), int(disguised(max(end, 0)))} : *this;
#pragma unroll
        for (int i = 0; i < RUN; i++)
            if (own.has(i))
                visit(i);
    }

    int count() const
    {
        return HAS_WHOLE_RUNS ? (end > 0 ? RUN : 0) : max(min(end, RUN) - first, 0);
    }
};

// How many elements the address is past an aligned one.
template <class T>
inline int lead_of(const T *address)
{
    return HAS_WHOLE_RUNS ? 0 : int(reinterpret_cast<u64>(address) / sizeof(T) % RUN);
}

// A run as it is stored. In words, so that nothing is unpacked while it is still in flight.
template <class T>
struct Raw {
    static constexpr int PER_WORD = sizeof(u32) / sizeof(T);
    static constexpr int WORDS = ceil_div(RUN, PER_WORD);
    using Bits = Either<sizeof(T) == 2, u16, u32>;

    Run<u32, WORDS> words;

    // What is STREAMED is the first to leave the L2.
    template <bool STREAMED>
    static Raw load(const T *from)
    {
        if constexpr (STREAMED && sizeof(Raw) == sizeof(uint4))
            return bits_as<Raw>(load_streamed(from));
        else if constexpr (RUN == 1)
            return {{bits_as<Bits>(*from)}};
        else
            return {*reinterpret_cast<const Run<u32, WORDS> *>(from)};
    }

    static Raw of(Values values)
    {
        if constexpr (RUN == 1)
            return {{bits_as<Bits>(narrow_run<T>(values))}};
        else
            return bits_as<Raw>(narrow_run<T>(values));
    }

    T element(int i) const
    {
        return bits_as<T>(Bits(words.at[i / PER_WORD] >> 16 * (i % PER_WORD)));
    }

    Values values() const
    {
        Values wide;
#pragma unroll
        for (int i = 0; i < RUN; i++)
            wide.at[i] = widen(element(i));
        return wide;
    }

    // Keeps the compiler from widening it any earlier, into twice the registers. `zero` is from
    // unforeseen_zero.
    Raw held_back(u32 zero) const
    {
        Raw same = *this;
#pragma unroll
        for (int i = 0; i < WORDS && PER_WORD > 1 && RUN > 1; i++)
            same.words.at[i] ^= zero;
        return same;
    }

    // That element must be zero so far.
    void set(int i, T value)
    {
        words.at[i / PER_WORD] |= u32(bits_as<Bits>(value)) << 16 * (i % PER_WORD);
    }

    // So many of the first elements of one, and then the rest of the other.
    static Raw spliced(Raw head, int count, Raw tail)
    {
#pragma unroll
        for (int i = 0; i < WORDS; i++) {
            u32 low = PER_WORD == 1 ? (i < count ? ~0u : 0)
                                    : __funnelshift_lc(~0u, 0, max(16 * count - 32 * i, 0));
            tail.words.at[i] = (head.words.at[i] & low) | (tail.words.at[i] & ~low);
        }
        return tail;
    }

    // The run that starts `shift` elements into this one, and ends in the next.
    template <bool WITHIN_WORD>
    Raw joined(const Raw &next, int shift) const
    {
        u32 both[2 * WORDS];
#pragma unroll
        for (int i = 0; i < 2 * WORDS; i++)
            both[i] = i < WORDS ? words.at[i] : next.words.at[i % WORDS];
#pragma unroll
        for (int step = WITHIN_WORD ? 0 : WORDS / 2; step > 0; step /= 2)
#pragma unroll
            for (int i = 0; i < WORDS + step; i++)
                both[i] = shift & step * PER_WORD ? both[i + step] : both[i];
        Raw run;
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            run.words.at[i] =
                PER_WORD == 1 ? both[i] : __funnelshift_r(both[i], both[i + 1], 16 * shift);
        return run;
    }
};

template <int FORM>
using TypeOf = Stored<INPUT_DTYPE(FORM)>;

// Where an input has its element, or the first of its elements, for a row.
template <int FORM>
inline const TypeOf<FORM> *start_of(const operator_matrix &matrix, i64 batch, i64 row)
{
    constexpr int per = INPUT_PER(FORM);
    return static_cast<const TypeOf<FORM> *>(matrix.data) + batch * matrix.stride +
           (per == PER_ELEMENT ? row * matrix.ld
            : per == PER_ROW   ? row
                               : 0);
}

// Whether every piece that holds one of these elements is within the matrix's span.
template <class T>
inline bool has_room(const operator_matrix &matrix, const T *first, i64 elements)
{
    const T *data = static_cast<const T *>(matrix.data);
    return HAS_WHOLE_RUNS ||
           (first >= data + RUN && first + elements <= data + (matrix.span - RUN));
}

// One run of an input. Loading and reading are apart, so that several can be in flight.
template <int FORM>
class Fetch
{
  public:
    using T = TypeOf<FORM>;

    // `roomy`, as a constant, saves the checks for a run among elements that have room.
    template <bool STREAMED = false>
    void load(const operator_matrix &matrix, const T *start, i64 column, Window window,
              bool roomy = false)
    {
        if constexpr (IN_WORDS) {
            load_words(matrix, start + column, window);
        } else if constexpr (IN_RUNS) {
            load_run<STREAMED>(matrix, start + column, window, roomy || HAS_WHOLE_RUNS);
        } else if constexpr (FORM != 0) {
            if (window.has_any())
                first.set(0, *start);
        }
    }

    // Of these two, what is outside the window means nothing.
    Raw<T> raw() const
    {
        return STRADDLES || IN_WORDS ? first.template joined<IN_WORDS>(second, shift) : first;
    }

    static Fetch of(Raw<T> run)
    {
        Fetch loaded;
        loaded.first = run;
        return loaded;
    }

    Values values() const
    {
        Values wide = raw().values();
#pragma unroll
        for (int i = 1; i < RUN && !IN_RUNS; i++)
            wide.at[i] = wide.at[0];
        return wide;
    }

  private:
    static constexpr int PER = INPUT_PER(FORM);
    static constexpr bool IN_RUNS = PER == PER_ELEMENT || PER == PER_COLUMN;
    // Packed matrices all have the same lead in a row.
    static constexpr bool STRADDLES =
        PER == PER_ELEMENT && !HAS_WHOLE_RUNS && SPACING == SPACING_LOOSE;
    // A vector comes from a cache, where more loads cost less than the shifting would.
    static constexpr bool IN_WORDS = PER == PER_COLUMN && !HAS_WHOLE_RUNS;

    void gather(const T *run, Window window)
    {
        shift = 0;
        window.each([&](int i) { first.set(i, run[i]); });
    }

    void load_words(const operator_matrix &matrix, const T *run, Window window)
    {
        shift = lead_of(run) % Raw<T>::PER_WORD;
        const u32 *words = reinterpret_cast<const u32 *>(run - shift);
        bool starts_inside = SPACING == SPACING_PACKED || words >= matrix.data;
        if (window.first == 0 && window.end > RUN && starts_inside) {
#pragma unroll
            for (int i = 0; i < Raw<T>::WORDS; i++)
                first.words.at[i] = words[i];
            second.words.at[0] = shift ? words[Raw<T>::WORDS] : 0;
        } else if (window.has_any()) {
            gather(run, window);
        }
    }

    template <bool STREAMED>
    void load_run(const operator_matrix &matrix, const T *run, Window window, bool roomy)
    {
        shift = STRADDLES ? lead_of(run) : 0;
        const T *piece = run - shift;
        const T *data = static_cast<const T *>(matrix.data);
        bool is_inside =
            roomy || (piece >= data && piece <= data + (matrix.span - (STRADDLES + 1) * RUN));
        bool wanted = window.has_any();
        if (wanted && is_inside && (!STRADDLES || window.first + shift < RUN))
            first = Raw<T>::template load<STREAMED>(piece);
        if (STRADDLES && wanted && is_inside && min(window.end, RUN) + shift > RUN)
            second = Raw<T>::template load<STREAMED>(piece + RUN);
        if (wanted && !is_inside)
            gather(run, window);
    }

    int shift = 0;
    Raw<T> first = {}, second = {};
};

template <bool STREAMED = false, class T>
inline void store_run(T *to, Run<T, RUN> run, Window window)
{
    bool as_one = window.has_all() && (SPACING != SPACING_LOOSE || lead_of(to) == 0);
    if constexpr (STREAMED && sizeof run == sizeof(uint4))
        stream_if(to, bits_as<uint4>(run), as_one);
    else if constexpr (RUN > 1)
        store_if(reinterpret_cast<Run<T, RUN> *>(to), run, as_one);
    if (RUN == 1 || (!HAS_WHOLE_RUNS && !as_one && window.has_any()))
        window.each([&](int i) { to[i] = run.at[i]; });
}

// A row of some matrix of the batch, which has fewer than 2^31.
struct Line {
    i64 batch, row;

    static Line numbered(const operator_call &call, u32 line)
    {
        u32 batch = BATCHED ? line / u32(call.rows) : 0;
        return {batch, line - batch * u32(call.rows)};
    }

    int index(const operator_call &call, const int *indices) const
    {
        return indices[batch * call.index_stride + row];
    }
};

// A line's rows in x and y, which indices may lead out of bounds. Making one reads those.
struct Ends {
    const Element *x;
    Out *y;
    bool reads, writes;

    static Ends of(const operator_call &call, Line line, bool exists)
    {
        i64 from = GATHER && exists ? line.index(call, call.x_rows) : line.row;
        i64 to = SCATTER && exists ? line.index(call, call.y_rows) : line.row;
        return {
            start_of<FORM_OF_X>(call.x, line.batch, from),
            const_cast<Out *>(start_of<INPUT_FORM(PER_ELEMENT, OUT_DTYPE)>(call.y, line.batch, to)),
            exists && (!GATHER || u64(from) < u64(call.x_row_count)),
            exists && (!SCATTER || u64(to) < u64(call.y_row_count)),
        };
    }
};

// A thread's share of all the lines' items, which blocks take in order.
struct Item {
    Line line;
    i64 place;
    bool exists;

    static Item of(const operator_arguments &a, int held, int turn)
    {
        u64 number = (u64(blockIdx.x) * held + turn) * OPERATOR_THREADS + threadIdx.x;
        if (SPACING == SPACING_PACKED)
            return {{0, 0}, i64(number), true};
        u32 line = u32(__umul64hi(number, a.grid.line_share)); // or one too few
        u64 place = number - line * u64(a.grid.line_items);
        bool is_short = place >= u64(a.grid.line_items);
        line += is_short;
        return {Line::numbered(a.call, line), i64(is_short ? place - a.grid.line_items : place),
                line < u32(a.grid.lines)};
    }
};
