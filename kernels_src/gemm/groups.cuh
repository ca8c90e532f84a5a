// Finds the tiles of a grouped product from the counts of rows in device memory. A count below 0 is
// taken as 0, and rows beyond m are left out.
#pragma once

#include "gemm/output.h"
#include "gemm/walk.cuh"

// A tile of D. Its group's rows end at `end_row`.
struct GroupTile {
    Tile tile;
    int end_row;
};

// Numbers tiles of ROWS x `width` group by group. Each lane holds one of 32 groups, so the whole
// warp makes each call, after wait_for_previous_kernel.
template <int ROWS>
class Groups
{
  public:
    Groups(const gemm_output &output, int width)
        : output(output), width(width), across(ceil_div(u32(output.n), u32(width)))
    {
        read(0, 0);
    }

    // False if there is no such tile. Numbers must not fall from call to call.
    bool find(u32 number, GroupTile &found)
    {
        u32 beyond;
        while (!(beyond = __ballot_sync(ALL_LANES, number < end_tile))) {
            first_group += WARP;
            if (first_group >= int(output.groups))
                return false;
            read(__shfl_sync(ALL_LANES, end_row, WARP - 1),
                 __shfl_sync(ALL_LANES, end_tile, WARP - 1));
        }
        int lane = __ffs(int(beyond)) - 1;
        u32 end = __shfl_sync(ALL_LANES, end_row, lane);
        u32 count = __shfl_sync(ALL_LANES, rows, lane);
        u32 down = ceil_div(count, u32(ROWS));
        number -= __shfl_sync(ALL_LANES, end_tile, lane) - down * across;
        // Down a band of rows first, so that tiles at work together share B, and A stays in the L2.
        constexpr u32 band = larger(2048 / ROWS, 1);
        u32 top = number / across / band * band;
        u32 height = smaller(band, down - top);
        number -= top * across;
        found = {{int(end - count + (top + number % height) * ROWS), int(number / height) * width,
                  first_group + lane},
                 int(end)};
        return true;
    }

  private:
    // Of this lane's value and those before it, but no more than `most`.
    static u32 running_sum(u32 value, u32 most)
    {
#pragma unroll
        for (u32 gap = 1; gap < WARP; gap *= 2) {
            u32 earlier = __shfl_up_sync(ALL_LANES, value, gap);
            value = smaller(value + (threadIdx.x % WARP >= gap ? earlier : 0), most);
        }
        return value;
    }

    void read(u32 first_row, u32 first_tile)
    {
        int lane = int(threadIdx.x % WARP);
        int group = first_group + lane;
        int count = output.group_rows[smaller(group, int(output.groups) - 1)];
        end_row = first_row + running_sum(group < int(output.groups) ? larger(count, 0) : 0,
                                          u32(output.m) - first_row);
        u32 start = __shfl_up_sync(ALL_LANES, end_row, 1);
        rows = end_row - (lane ? start : first_row);
        end_tile = first_tile + running_sum(ceil_div(rows, u32(ROWS)) * across, ~0u);
    }

    const gemm_output &output;
    const int width;
    const u32 across;
    int first_group = 0;
    u32 rows = 0, end_row = 0, end_tile = 0; // of this lane's group
};
