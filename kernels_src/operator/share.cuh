// A thread's share of a row: HELD runs, a team's width apart, in each of its block's passes.
//
// Parameters: LOOPS, which is 0 for one pass, and those of operator/tray.cuh and operator/team.cuh.
#pragma once

#include "operator/team.cuh"
#include "operator/tray.cuh"

class Share
{
  public:
    // With `is_single`, the caller knows that there is one pass.
    Share(const operator_grid &grid, const operator_call &call, bool is_single = false)
        : passes(LOOPS && !is_single ? grid.passes : 1), gap(team_size(grid) * RUN),
          columns(call.columns)
    {
    }

    Share(const operator_grid &grid, const Row &row, int member, int part, bool is_single = false)
        : Share(grid, row.call, is_single)
    {
        move_to(row, member, part);
    }

    // `member` is the thread's place in its team, and `part` the team's among those of the row.
    void move_to(const Row &row, int member, int part)
    {
        first = i64(part) * passes * HELD * gap + member * RUN - row.lead();
        is_first = !member && !part;
        static_cast<Span &>(held) = span(passes - 1);
    }

    Span span(int pass) const
    {
        i64 column = first + i64(pass) * HELD * gap;
        return {column, gap, Window::at(column, columns)};
    }

    // The first PARKED passes of x then wait in shared memory for `finish`, and leave the L2 to the
    // others.
    template <int PARKED = 0>
    Summary summarise(const Row &row)
    {
        Summary all;
        int pass = 0;
#pragma unroll 1
        do {
            take<false>(row, pass, PARKED && pass < PARKED);
            all = LOOPS ? all.merged(own) : own;
        } while (++pass < passes);
        return all;
    }

    // For a single pass, with x from the tray. `reorder` is called once that is empty.
    template <class Reorder>
    Summary summarise(const Row &row, Tray &tray, Reorder reorder)
    {
        Fetch<FORM_OF_X> x[HELD];
        tray.take(row, span(0), x);
        reorder();
        held = row.hold(span(0), x);
        return own = Summary::of(held, row.call);
    }

    // Backwards: the latest passes are the likeliest to be in the L2. `is_at_hand` if the last pass
    // is still held, and the parked ones are still this share's.
    template <int PARKED = 0>
    void finish(const Row &row, Summary whole, [[maybe_unused]] bool is_at_hand)
    {
#if OP >= OP_SUM
        if (is_first)
            row.store(whole);
#else
#pragma unroll 1
        for (int pass = passes - 1; pass >= 0; pass--) {
            if (!is_at_hand || pass < passes - 1)
                take<true>(row, pass, PARKED && is_at_hand && pass < PARKED);
            row.store(held, own, whole);
        }
#endif
    }

    // Swaps the pass that is held for one that waits in shared memory, with that summary.
    void exchange(Summary &waiting)
    {
        swap_with_shared(held.runs);
        Summary arriving = waiting;
        waiting = own;
        own = arriving;
    }

  private:
    // Neighbouring threads have neighbouring pieces.
    template <class T>
    static void swap_with_shared(T (&runs)[HELD])
    {
        constexpr int WORDS = sizeof(T) / sizeof(u32);
        using Piece = Run<u32, smaller(WORDS, 4)>;
        struct Pieces {
            Piece at[sizeof(T) / sizeof(Piece)];
        };
        Piece *place = reinterpret_cast<Piece *>(shared_memory) + threadIdx.x;
#pragma unroll
        for (int run = 0; run < HELD; run++) {
            auto pieces = bits_as<Pieces>(runs[run]);
#pragma unroll
            for (Piece &piece : pieces.at) {
                Piece arriving = *place;
                *place = piece;
                piece = arriving;
                place += TEAM;
            }
            runs[run] = bits_as<T>(pieces);
        }
    }

    template <bool AGAIN>
    void take(const Row &row, int pass, bool is_parked)
    {
        auto *parked =
            reinterpret_cast<Raw<Element> *>(shared_memory) + pass * HELD * TEAM + threadIdx.x;
        Span taken = span(pass);
        Fetch<FORM_OF_X> x[HELD];
        if (!is_parked) {
            row.fetch_x<AGAIN>(taken, x);
        } else if (AGAIN) {
#pragma unroll
            for (int run = 0; run < HELD; run++)
                x[run] = Fetch<FORM_OF_X>::of(parked[run * TEAM]);
        } else {
            row.fetch_x<true>(taken, x);
            if (pass + 1 < passes)
                row.prefetch_all(span(pass + 1));
#pragma unroll
            for (int run = 0; run < HELD; run++)
                parked[run * TEAM] = x[run].raw();
        }
        held = row.hold(taken, x);
        own = Summary::of(held, row.call);
    }

    const int passes, gap;
    const i64 columns;
    i64 first = 0;
    bool is_first = false;
    Held held = {};
    Summary own;
};
