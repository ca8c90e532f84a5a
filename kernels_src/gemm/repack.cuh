// A kernel that runs before a family's own, and copies an operand which that cannot take at speed
// to a workspace, with rows aligned to cache lines. On the way it may turn 4-byte elements so that
// rows run along k, and split them into their two tf32 parts.
//
// Parameters: DTYPE, and LEFT_REPACK and RIGHT_REPACK, which hold the bits of gemm/repack.h.
#pragma once

#include "device/piece.cuh"
#include "device/sync.cuh"
#include "gemm/repack.h"
#include "gemm/walk.cuh"

inline Tile place_in_grid(const repack_operand &operand, u32 index)
{
    u32 batch = BATCHED ? divide(index, operand.in_matrix) : 0;
    index -= batch * operand.in_matrix.value;
    u32 row = divide(index, operand.in_row);
    return {int(row), int(index - row * operand.in_row.value), int(batch)};
}

inline Element *element_at(const gemm_matrix &matrix, int batch, int row, int column)
{
    return static_cast<Element *>(const_cast<void *>(matrix.data)) + batch * matrix.stride +
           row * matrix.ld + column;
}

// Where an element's high part lies in a split row.
inline int split_column(int column)
{
    return column + (column & -SPLIT_RUN);
}

template <bool SPLITS>
inline void store_piece(const gemm_matrix &to, Tile place, Piece piece)
{
    int column = place.column * PIECE_ELEMENTS;
    Piece *first = reinterpret_cast<Piece *>(
        element_at(to, place.batch, place.row, SPLITS ? split_column(column) : column));
#if DTYPE == DTYPE_TF32X3
    if constexpr (SPLITS) {
        Piece low;
#pragma unroll
        for (int i = 0; i < 4; i++) {
            Tf32Parts parts(piece.at[i]);
            piece.at[i] = __uint_as_float(parts.high);
            low.at[i] = __uint_as_float(parts.low);
        }
        first[SPLIT_RUN / PIECE_ELEMENTS] = low;
    }
#endif
    *first = piece;
}

template <bool SPLITS>
inline void copy_task(const repack_operand &operand, u32 task)
{
    constexpr int AT_ONCE = REPACK_PIECES / REPACK_THREADS;
    Straddle straddles[AT_ONCE];
    Tile places[AT_ONCE];
    const Element *sources[AT_ONCE];
    int counts[AT_ONCE]; // of the row's elements from there on
    u32 first = task * REPACK_PIECES + threadIdx.x;
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++) {
        places[i] = place_in_grid(operand, min(first + i * REPACK_THREADS, operand.pieces - 1));
        int column = places[i].column * PIECE_ELEMENTS;
        sources[i] = element_at(operand.from, places[i].batch, places[i].row, column);
        counts[i] = operand.columns - column;
        straddles[i].load(sources[i], counts[i] >= Straddle::REACH);
    }
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++)
        if (first + i * REPACK_THREADS < operand.pieces)
            store_piece<SPLITS>(operand.to, places[i],
                                counts[i] >= Straddle::REACH ? straddles[i].align()
                                                             : gather(sources[i], 1, counts[i]));
}

// Rows beyond the source's become zeros, up to the end of the task.
template <bool SPLITS>
inline void turn_task(const repack_operand &operand, u32 task)
{
    constexpr int AT_ONCE = TURN_ROWS * TURN_COLUMNS / REPACK_THREADS;
    static_assert(TURN_ROWS == WARP);
    __shared__ float square[TURN_ROWS][TURN_COLUMNS + 1];
    Tile place = place_in_grid(operand, task);
    int first_row = place.row * TURN_ROWS;
    int first_column = place.column * TURN_COLUMNS;
    int x = int(threadIdx.x % TURN_COLUMNS);
    float loaded[AT_ONCE];
#pragma unroll
    for (int i = 0, y = int(threadIdx.x / TURN_COLUMNS); i < AT_ONCE;
         i++, y += REPACK_THREADS / TURN_COLUMNS) {
        bool inside = first_row + y < operand.rows && first_column + x < operand.columns;
        loaded[i] =
            inside ? widen(*element_at(operand.from, place.batch, first_row + y, first_column + x))
                   : 0;
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++)
        square[threadIdx.x / TURN_COLUMNS + i * (REPACK_THREADS / TURN_COLUMNS)][x] = loaded[i];
    __syncthreads();

    int k = first_row + int(threadIdx.x % WARP);
#pragma unroll 4
    for (int i = int(threadIdx.x / WARP); i < min(TURN_COLUMNS, operand.columns - first_column);
         i += REPACK_THREADS / WARP) {
        float value = square[threadIdx.x % WARP][i];
        u32 *to = reinterpret_cast<u32 *>(
            element_at(operand.to, place.batch, first_column + i, SPLITS ? split_column(k) : k));
        to[0] = SPLITS ? Tf32Parts(value).high : __float_as_uint(value);
        if (SPLITS)
            to[SPLIT_RUN] = Tf32Parts(value).low;
    }
}

template <int HOW>
inline void run_task(const repack_operand &operand, u32 task)
{
    if constexpr ((HOW & REPACK_TURN) != 0)
        turn_task<(HOW & REPACK_SPLIT) != 0>(operand, task);
    else if constexpr (HOW != 0)
        copy_task<(HOW & REPACK_SPLIT) != 0>(operand, task);
}

#if LEFT_REPACK || RIGHT_REPACK
extern "C" __global__ void __launch_bounds__(REPACK_THREADS)
    repack(const __grid_constant__ repack_arguments arguments)
{
    wait_for_previous_kernel();
    let_next_kernel_start();
#pragma unroll 1
    for (u32 task = blockIdx.x; task < arguments.left.tasks + arguments.right.tasks;
         task += gridDim.x) {
        if (task < arguments.left.tasks)
            run_task<LEFT_REPACK>(arguments.left, task);
        else
            run_task<RIGHT_REPACK>(arguments.right, task - arguments.left.tasks);
    }
}
#endif
