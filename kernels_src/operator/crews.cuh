// Softmax and the norms of rows that no cluster holds. A crew of blocks stays on its SMs and takes
// one row after another, each block the same part. With a lag, a block finishes a row only after it
// has summarised the next, by when the others' summaries have come:
//
//     summarises   A    B    C
//     finishes          A    B    C
//
// With fewer blocks than parts, each takes several, and the results have the same bits.
//
// Parameters:
//   LAG       0 to wait for the others at once, which leaves the L2 to a single row
//   STASHES   1 if the last pass spends the lag in shared memory. Other passes are read again
//   PARKS     without a lag, how many of the first passes wait in shared memory
//   KEEPS     1 to keep a part's weights and biases in shared memory, for one pass
//   those of operator/share.cuh
#pragma once

#include "operator/board.cuh"
#include "operator/share.cuh"

class Crew
{
  public:
    Crew(const operator_arguments &a, Board::Seat seat)
        : a(a), board(a.grid), size(min(seat.count, u32(a.grid.parts))),
          first_part(int(seat.number % size)), tray(a.grid)
    {
        u32 lines = u32(a.grid.lines);
        u32 crews = seat.count / size;
        u32 each = (lines + crews - 1) / crews;
        begin = min(min(seat.number / size, crews) * each, lines);
        end = min(begin + each, lines);
    }

    void prefetch_first() const
    {
        if (begin < end)
            prefetch(line_at(begin));
    }

    void run()
    {
        if (begin == end)
            return;
        u32 line = line_at(begin);
        u32 before = line; // while there is none
#pragma unroll 1
        for (int left = int(end - begin); left > -LAG; left--) {
            Share share(a.grid, a.call, HAS_ONE_PASS);
            uint4 glance = Board::blank();
            if (!LAG || left > 0)
                glance = summarise(share, line, before, left > 1);
            // Memory then stays busy while the block merges and stores.
            if (a.grid.prefetches && left > 1)
                prefetch(after(line));
            if (STASHES)
                share.exchange(stashed);
            if (!LAG || before != line)
                finish(share, LAG ? before : line, glance);
            before = line;
            line = after(line);
        }
    }

  private:
    static constexpr bool HAS_ONE_PASS = KEEPS || AHEAD;
    static constexpr bool GOES_BY_LEAD = KEEPS && !HAS_WHOLE_RUNS;

    // The line at that place in the order of work. Kept vectors serve while the lead stays the
    // same, so then the order is by remainder: 0, 8, 16 ... 1, 9, 17 ...
    u32 line_at(u32 place) const
    {
        if (!GOES_BY_LEAD)
            return place;
        u32 fewest = u32(a.grid.lines) / LEAD_PERIOD;
        u32 longer = u32(a.grid.lines) % LEAD_PERIOD; // sets of lines that have one more
        bool is_in_longer = place < longer * (fewest + 1);
        u32 count = fewest + is_in_longer;
        place -= is_in_longer ? 0 : longer;
        return place % count * LEAD_PERIOD + place / count;
    }

    u32 after(u32 line) const
    {
        if (!GOES_BY_LEAD)
            return line + 1;
        return line + LEAD_PERIOD < u32(a.grid.lines) ? line + LEAD_PERIOD : line % LEAD_PERIOD + 1;
    }

    void prefetch(u32 line) const
    {
        Row row(a.call, line);
        Share share(a.grid, row, int(threadIdx.x), first_part, HAS_ONE_PASS);
        row.prefetch_all(share.span(0));
        if (PARKS)
            row.prefetch_all(share.span(1));
    }

    void order(u32 line)
    {
        Row row(a.call, line);
        tray.order(row, Share(a.grid, row, int(threadIdx.x), first_part, HAS_ONE_PASS).span(0));
    }

    // Returns a glance at the line before, which is asked for as late as its latency stays hidden.
    uint4 summarise(Share &share, u32 line, u32 before, bool has_next)
    {
        Row row(a.call, line);
#pragma unroll 1
        for (last_part = first_part;; last_part += int(size)) {
            share.move_to(row, int(threadIdx.x), last_part);
            Summary own = !AHEAD ? share.summarise<PARKS>(row) : share.summarise(row, tray, [&] {
                if (has_next && last_part + int(size) >= a.grid.parts)
                    order(after(line));
            });
            uint4 glance = LAG && before != line ? board.glance(before) : Board::blank();
            board.post(line, last_part, merge_team(own, a.grid, turn++));
            if (last_part + int(size) >= a.grid.parts)
                return glance;
        }
    }

    void finish(Share &share, u32 line, uint4 glance)
    {
        Summary whole = merge_team(board.collect(line, glance), a.grid, turn++);
        Row row(a.call, line);
#pragma unroll 1
        for (int part = last_part; part >= 0; part -= int(size)) {
            share.move_to(row, int(threadIdx.x), part);
            if (KEEPS) {
                Span span = share.span(0);
                row.weight.keep(a, span, int(span.column) == kept_column);
                row.bias.keep(a, span, int(span.column) == kept_column);
                kept_column = int(span.column);
            }
            share.finish<PARKS>(row, whole, (STASHES || !LAG) && part == last_part);
        }
    }

    const operator_arguments &a;
    const Board board;
    const u32 size; // in blocks
    const int first_part;
    u32 begin, end; // of its lines' places
    int last_part = 0, turn = 0;
    int kept_column = -RUN; // where no span starts. One pass of a crew has under 2^31 columns
    Summary stashed;
    Tray tray;
};

inline void work_in_crews(const operator_arguments &a)
{
    Board board(a.grid);
    if (a.grid.stage == STAGE_WIPE) {
        board.wipe();
        return;
    }
    // Whatever the roll's order, some block takes the part that this one guesses.
    Crew(a, {blockIdx.x, gridDim.x}).prefetch_first();
    Crew(a, board.enrol()).run();
}
