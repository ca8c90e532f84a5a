// A place in shared memory to which a thread has its runs of the next row's x copied, while it
// works on this one. Nobody else touches them, so it takes no barrier.
//
// Parameters: AHEAD, which is 0 for no tray, and those of operator/row.cuh. Runs of x have 16
// bytes, and start where the row's do.
#pragma once

#include "operator/row.cuh"

class Tray
{
  public:
    explicit Tray(const operator_grid &grid)
        : place(shared_address(shared_memory) + grid.shared_offsets[SHARED_X] + threadIdx.x * BYTES)
    {
    }

    // For that row, or the one so many further on. What needs care is left for `take` to load.
    void order(const Row &row, const Span &span, int rows = 0)
    {
        const Element *first = row.ends.x + rows * row.call.x.ld + span.column;
        is_ordered = row.ends.reads && has_room(row.call.x, first, HELD * span.gap);
#if AHEAD
#pragma unroll
        for (int run = 0; run < HELD; run++)
            copy_async<BYTES>(place_of(run), first + run * span.gap,
                              is_ordered && span.window_of(run).has_any());
        copy_async_commit();
#endif
    }

    // The span is the one last ordered, if that has not been taken.
    void take(const Row &row, const Span &span, Fetch<FORM_OF_X> (&x)[HELD])
    {
        if (!is_ordered)
            return row.fetch_x<false>(span, x);
        is_ordered = false;
#if AHEAD
        static_assert(sizeof(Raw<Element>) == BYTES && SPACING != SPACING_LOOSE);
        copy_async_wait<0>();
#pragma unroll
        for (int run = 0; run < HELD; run++)
            x[run] = Fetch<FORM_OF_X>::of(load_shared<Raw<Element>>(place_of(run)));
#endif
    }

  private:
    static constexpr int BYTES = sizeof(uint4);

    u32 place_of(int run) const
    {
        return place + run * (TEAM ? TEAM : blockDim.x) * BYTES;
    }

    const u32 place;
    bool is_ordered = false;
};
