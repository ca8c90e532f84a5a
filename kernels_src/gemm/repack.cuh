// A kernel that runs before a family's own, and copies an operand which that cannot take at speed
// to a workspace, with rows aligned to cache lines. On the way it may turn 4-byte elements so that
// rows run along k, and split them into their two tf32 parts.
//
// Parameters: DTYPE, and LEFT_REPACK and RIGHT_REPACK, which hold the bits of gemm/repack.h.
#pragma once

#include "device/global.cuh"
#include "device/sync.cuh"
#include "gemm/repack.h"
#include "gemm/walk.cuh"

constexpr int PIECE_ELEMENTS = sizeof(uint4) / ELEMENT_BYTES;
using Piece = Run<u32, 4>;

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

// Sixteen bytes from anywhere, as the two aligned pieces that hold them.
struct Straddle {
    const Element *from;
    int count; // of the row's elements from there on
    uint4 first, second;

    u32 shift() const
    {
        return u32(reinterpret_cast<u64>(from)) % sizeof(uint4);
    }

    // Near its end the row may not have all of the second piece.
    bool is_whole() const
    {
        return count >= (shift() ? 2 : 1) * PIECE_ELEMENTS;
    }

    void load()
    {
        const char *aligned = reinterpret_cast<const char *>(from) - shift();
        first = load_or_zero(aligned, is_whole());
        second = load_or_zero(aligned + sizeof(uint4), is_whole() && shift());
    }

    Piece align() const
    {
        if (!is_whole())
            return gather();
        u32 words[] = {first.x, first.y, first.z, first.w, second.x, second.y, second.z, second.w};
#pragma unroll
        for (int i = 0; i < 6; i++)
            words[i] = shift() & 8 ? words[i + 2] : words[i];
#pragma unroll
        for (int i = 0; i < 5; i++)
            words[i] = shift() & 4 ? words[i + 1] : words[i];
        Piece piece;
#pragma unroll
        for (int i = 0; i < 4; i++)
            piece.at[i] = __funnelshift_r(words[i], words[i + 1], shift() % 4 * 8);
        return piece;
    }

    Piece gather() const
    {
        Run<Element, PIECE_ELEMENTS> elements = {};
#pragma unroll
        for (int i = 0; i < PIECE_ELEMENTS; i++)
            if (i < count)
                elements.at[i] = from[i];
        return bits_as<Piece>(elements);
    }
};

template <bool SPLITS>
inline void store_piece(const gemm_matrix &to, Tile place, Piece piece)
{
    int column = place.column * PIECE_ELEMENTS;
    Piece *first = reinterpret_cast<Piece *>(
        element_at(to, place.batch, place.row, SPLITS ? split_column(column) : column));
    if constexpr (SPLITS) {
        Piece low;
#pragma unroll
        for (int i = 0; i < 4; i++) {
            Tf32Parts parts(__uint_as_float(piece.at[i]));
            piece.at[i] = parts.high;
            low.at[i] = parts.low;
        }
        first[SPLIT_RUN / PIECE_ELEMENTS] = low;
    }
    *first = piece;
}

template <bool SPLITS>
inline void copy_task(const repack_operand &operand, u32 task)
{
    constexpr int AT_ONCE = REPACK_PIECES / REPACK_THREADS;
    Straddle sources[AT_ONCE];
    Tile places[AT_ONCE];
    u32 first = task * REPACK_PIECES + threadIdx.x;
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++) {
        places[i] = place_in_grid(operand, min(first + i * REPACK_THREADS, operand.pieces - 1));
        int column = places[i].column * PIECE_ELEMENTS;
        sources[i].from = element_at(operand.from, places[i].batch, places[i].row, column);
        sources[i].count = operand.columns - column;
        sources[i].load();
    }
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++)
        if (first + i * REPACK_THREADS < operand.pieces)
            store_piece<SPLITS>(operand.to, places[i], sources[i].align());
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
