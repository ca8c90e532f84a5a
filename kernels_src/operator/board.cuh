// The workspace through which the blocks of operator/crews.cuh meet: a roll of those that run, and
// then a summary for each part of each line. An earlier launch wipes it.
//
// Parameters: those of operator/team.cuh.
#pragma once

#include "operator/team.cuh"

class Board
{
  public:
    explicit Board(const operator_grid &grid)
        : grid(grid), roll(static_cast<u64 *>(grid.workspace)),
          summaries(static_cast<uint4 *>(grid.workspace) + 1)
    {
    }

    static uint4 blank()
    {
        return {BLANK, BLANK, BLANK, 0};
    }

    void wipe() const
    {
        i64 i = i64(blockIdx.x) * blockDim.x + threadIdx.x;
        if (i == 0)
            *roll = 0;
        if (i < grid.lines * grid.parts)
            summaries[i] = blank();
    }

    // The blocks with a number below the count have all begun, so they may wait for each other.
    // Those for which the GPU had no room in time get other numbers.
    struct Seat {
        u32 number, count;
    };

    Seat enrol() const
    {
        __shared__ Seat seat;
        if (threadIdx.x == 0) {
            u32 number = u32(atomicAdd(roll, u64(1)));
            seat = {number, close_roll()};
        }
        __syncthreads();
        return seat;
    }

    void post(i64 line, int part, Summary summary) const
    {
        auto words = bits_as<uint4>(Parcel::of(summary).quad);
        constexpr u32 most = BLANK - 1; // which is a NaN too
        if (threadIdx.x == 0)
            store_relaxed(of(line, part),
                          {min(words.x, most), min(words.y, most), min(words.z, most), 0});
    }

    // A first reading for `collect`, which can be in flight meanwhile.
    uint4 glance(i64 line) const
    {
        return int(threadIdx.x) < grid.parts ? load_relaxed(of(line, int(threadIdx.x))) : blank();
    }

    // This thread's share of a line's summaries, once they are there. Each word shows by itself
    // that it has come, so no fence has to wait for a block's results to be stored.
    Summary collect(i64 line, uint4 words) const
    {
        Summary all;
#pragma unroll 1
        for (int part = int(threadIdx.x); part < grid.parts; part += TEAM) {
            while (max(max(words.x, words.y), words.z) == BLANK)
                words = load_relaxed(of(line, part));
            all = all.merged(Parcel{bits_as<Quad>(words)}.summary);
            words = blank();
        }
        return all;
    }

  private:
    static_assert(sizeof(Summary) <= 3 * sizeof(u32));
    static constexpr u32 BLANK = ~0u;
    static constexpr int PATIENCE = 32; // readings of the roll, each under a microsecond

    uint4 *of(i64 line, int part) const
    {
        return summaries + line * grid.parts + part;
    }

    // The roll's low half counts arrivals. If some are missing, the first block to tire of waiting
    // copies that count to the high half.
    u32 close_roll() const
    {
        for (int readings = 0;; readings++) {
            u64 seen = load_acquire(roll);
            if (seen >> 32)
                return u32(seen >> 32);
            if (seen == gridDim.x)
                return gridDim.x;
            if (readings >= PATIENCE)
                atomicCAS(roll, seen, seen << 32 | seen);
        }
    }

    const operator_grid &grid;
    u64 *const roll;
    uint4 *const summaries;
};
