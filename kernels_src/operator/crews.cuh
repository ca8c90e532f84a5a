// Softmax and the norms of rows that no cluster holds. A crew of blocks stays on its SMs and takes
// one row after another, each block the same part. A block finishes a row only after it has
// summarised the next, by when the others' summaries have come:
//
//     summarises   A    B    C
//     finishes          A    B    C
//
// Meanwhile its last pass of that row waits in shared memory, and any others are read again. With
// fewer blocks than parts, each takes several, and the results have the same bits.
//
// Parameters:
//   STASHES   0 to read the last pass again too
//   those of operator/share.cuh
#pragma once

#include "operator/board.cuh"
#include "operator/share.cuh"

class Crew
{
  public:
    Crew(const operator_arguments &a, Board::Place place)
        : a(a), board(a.grid), size(int(min(place.count, u32(a.grid.parts)))),
          crews(int(place.count) / size), crew(int(place.number) / size),
          first_part(int(place.number) % size)
    {
    }

    void run()
    {
        if (crew >= crews)
            return;
#pragma unroll 1
        for (int line = crew; line - crews < int(a.grid.lines); line += crews) {
            Share share(a.grid, a.call);
            if (line < int(a.grid.lines))
                summarise(share, line);
            if (STASHES)
                share.exchange(stashed);
            if (line >= crews)
                finish(share, line - crews);
        }
    }

  private:
    void summarise(Share &share, int line)
    {
        Row row(a.call, line);
#pragma unroll 1
        for (int part = first_part;; part += size) {
            share.move_to(row, int(threadIdx.x), part);
            board.post(line, part, merge_team(share.summarise(row), a.grid, turn++));
            last_part = part;
            if (part + size >= a.grid.parts)
                break;
        }
        // Memory then stays busy while the block merges and stores.
        if (a.grid.prefetches && line + crews < int(a.grid.lines)) {
            row.move_to(line + crews);
            share.move_to(row, int(threadIdx.x), first_part);
            row.prefetch_all(share.span(0));
        }
    }

    void finish(Share &share, int line)
    {
        Summary whole = merge_team(board.collect(line), a.grid, turn++);
        Row row(a.call, line);
#pragma unroll 1
        for (int part = last_part; part >= 0; part -= size) {
            share.move_to(row, int(threadIdx.x), part);
            share.finish(row, whole, STASHES && part == last_part);
        }
    }

    const operator_arguments &a;
    const Board board;
    const int size, crews, crew, first_part;
    int last_part = 0, turn = 0;
    Summary stashed;
};

inline void work_in_crews(const operator_arguments &a)
{
    Board board(a.grid);
    if (a.grid.stage == STAGE_WIPE)
        board.wipe();
    else
        Crew(a, board.enrol()).run();
}
