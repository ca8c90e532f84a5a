// Where a block's matrix has its values, codes and scales. The grid's y and z count the batch.
//
// Parameters: DTYPE of the values; SHARING, one of SHARE_*; and FIXED_GROUP, the call's group, or 0
// if that is an argument.
#pragma once

#include "device/sync.cuh"
#include "quantise/call.h"
#include "quantise/codes.cuh"
#include "quantise/fields.cuh"

inline i64 own_matrix()
{
    return i64(blockIdx.z) * gridDim.y + blockIdx.y;
}

// Every kernel's first step. False for a block beyond the batch.
inline bool begin(const quantise_call &call)
{
    wait_for_previous_kernel();
    let_next_kernel_start();
    return own_matrix() < call.batch;
}

inline i64 offset_in(const quantise_matrix &matrix, i64 row, i64 column)
{
    return own_matrix() * matrix.stride + row * matrix.ld + column;
}

// Neighbours in a row: so many of them as lie within the matrix.
struct Place {
    i64 row, column;
    int count;

    template <int RUN>
    static Place at(const quantise_call &call, i64 row, i64 column)
    {
        bool inside = row < call.rows && column < call.columns;
        return {row, column, inside ? int(smaller<i64>(call.columns - column, RUN)) : 0};
    }

    // Runs are counted row by row.
    template <int RUN>
    static Place of_run(const quantise_call &call, u64 index)
    {
        u64 across = ceil_div<u64>(call.columns, RUN);
        u64 row = index / across;
        return at<RUN>(call, i64(row), i64((index - row * across) * RUN));
    }

    void *values(const quantise_call &call) const
    {
        return static_cast<Element *>(call.values.data) + offset_in(call.values, row, column);
    }

    void *codes(const quantise_call &call) const
    {
        return static_cast<char *>(call.codes.data) +
               offset_in(call.codes, row, i64(u64(column) / (8 / CODE_BITS)));
    }

    // Among the scales, and among the zero points.
    i64 scale(const quantise_call &call) const
    {
        if (SHARING == SHARE_MATRIX)
            return offset_in(call.scales, 0, 0);
        u64 group = FIXED_GROUP ? FIXED_GROUP : call.group;
        u64 along = !FIXED_GROUP && call.scale_columns == 1 ? 0 : u64(column) / group;
        return offset_in(call.scales, SHARING == SHARE_SQUARE ? i64(u64(row) / group) : row,
                         i64(along));
    }
};

// A thread's share of the HELD runs for each thread that a block takes at a time.
inline u64 own_run(u64 block, int held)
{
    return (block * HELD + held) * QUANTISE_THREADS + threadIdx.x;
}
