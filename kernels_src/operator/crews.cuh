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
        prefetch(begin);
    }

    void run()
    {
#pragma unroll 1
        for (u32 next = begin; next < end + LAG && begin < end; next++) {
            Share share(a.grid, a.call);
            uint4 glance = Board::blank();
            if (!LAG || next < end)
                glance = summarise(share, next);
            // Memory then stays busy while the block merges and stores.
            if (a.grid.prefetches)
                prefetch(next + 1);
            if (STASHES)
                share.exchange(stashed);
            if (next >= begin + LAG)
                finish(share, line_at(next - LAG), glance);
        }
    }

  private:
    // The line at that place in the order of work. Kept vectors serve while the lead stays the
    // same, so then the order is by remainder: 0, 8, 16 ... 1, 9, 17 ...
    u32 line_at(u32 place) const
    {
        if (!KEEPS || HAS_WHOLE_RUNS)
            return place;
        u32 fewest = u32(a.grid.lines) / LEAD_PERIOD;
        u32 longer = u32(a.grid.lines) % LEAD_PERIOD; // sets of lines that have one more
        bool is_in_longer = place < longer * (fewest + 1);
        u32 count = fewest + is_in_longer;
        place -= is_in_longer ? 0 : longer;
        return place % count * LEAD_PERIOD + place / count;
    }

    void prefetch(u32 place) const
    {
        if (place >= end)
            return;
        Row row(a.call, line_at(place));
        Share share(a.grid, row, int(threadIdx.x), first_part);
        row.prefetch_all(share.span(0));
        if (PARKS)
            row.prefetch_all(share.span(1));
    }

    void order(u32 place)
    {
        if (place >= end)
            return;
        Row row(a.call, line_at(place));
        tray.order(row, Share(a.grid, row, int(threadIdx.x), first_part).span(0));
    }

    // Returns a glance at the line before, which is asked for as late as its latency stays hidden.
    uint4 summarise(Share &share, u32 place)
    {
        u32 line = line_at(place);
        Row row(a.call, line);
#pragma unroll 1
        for (last_part = first_part;; last_part += int(size)) {
            share.move_to(row, int(threadIdx.x), last_part);
            Summary own = !AHEAD ? share.summarise<PARKS>(row) : share.summarise(row, tray, [&] {
                if (last_part + int(size) >= a.grid.parts)
                    order(place + 1);
            });
            uint4 glance = LAG && place > begin ? board.glance(line_at(place - 1)) : Board::blank();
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
                row.weight.keep(a, span, span.column == kept_column);
                row.bias.keep(a, span, span.column == kept_column);
                kept_column = span.column;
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
    i64 kept_column = -RUN; // where no span starts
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
