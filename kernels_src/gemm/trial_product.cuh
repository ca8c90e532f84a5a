// A tile of a trial's reference product, from the dequantised operands.
#pragma once

#include "gemm/trial_weights.cuh"

constexpr int PATCH = REFERENCE_TILE / TRIAL_SIDE;
constexpr int DEPTH = 16;
static_assert(TRIAL_SIDE * TRIAL_SIDE == TRIAL_THREADS);

struct Place {
    i64 batch, row, column;
};

inline i64 index_of(const trial_matrix &matrix, Place place)
{
    return place.batch * matrix.batch_stride + place.row * matrix.row_stride +
           place.column * matrix.column_stride;
}

inline double element(const trial_matrix &matrix, Place place)
{
    return matrix.data
               ? any_value_of(load(matrix.data, index_of(matrix, place), matrix.type), matrix.type)
               : 0;
}

inline double dequantised(const trial_operand &operand, Place place)
{
    constexpr int k_bits = 7;
    double value = operand.packing ? Weight(operand, place.batch, place.row, place.column).value()
                                   : element(operand.values, place);
    if (!operand.scales.data)
        return value;
    Place block = {place.batch, place.row >> operand.line_bits, place.column >> k_bits};
    return value * static_cast<const float *>(operand.scales.data)[index_of(operand.scales, block)];
}

// A product's element, and that of (|A| |B|).
struct Sum {
    double value, magnitude;
};

// A bound needs no more than f32, and most GPUs are slow in f64.
struct Panel {
    double values[DEPTH][REFERENCE_TILE + 1];
    float magnitudes[DEPTH][REFERENCE_TILE + 1];
};

inline void load_panel(Panel &panel, const trial_operand &operand, Place first, i64 rows, i64 k)
{
    bool along_k = operand.values.column_stride == 1 || operand.packing;
#pragma unroll 1
    for (int pass = 0; pass < DEPTH * REFERENCE_TILE / TRIAL_THREADS; pass++) {
        int i = pass * TRIAL_THREADS + int(threadIdx.x);
        int depth = along_k ? i % DEPTH : i / REFERENCE_TILE;
        int at = along_k ? i / DEPTH : i % REFERENCE_TILE;
        Place place = {first.batch, first.row + at, first.column + depth};
        double value = place.row < rows && place.column < k ? dequantised(operand, place) : 0;
        panel.values[depth][at] = value;
        panel.magnitudes[depth][at] = fabsf(float(value));
    }
}

// Where a thread's sums lie in the tile. Its columns come in pairs, for gating.
inline int row_of(int i)
{
    return int(threadIdx.x) / TRIAL_SIDE + i / PATCH * TRIAL_SIDE;
}

inline int column_of(int i)
{
    return 2 * (int(threadIdx.x) % TRIAL_SIDE + i % PATCH / 2 * TRIAL_SIDE) + i % 2;
}

inline void multiply(const trial_arguments &arguments, Place corner, i64 end_row,
                     Sum (&sums)[PATCH * PATCH])
{
    __shared__ Panel a;
    __shared__ Panel b;
    double values[PATCH * PATCH] = {};
    double magnitudes[PATCH * PATCH] = {};
    for (i64 k = 0; k < arguments.k; k += DEPTH) {
        load_panel(a, arguments.a, {corner.batch, corner.row, k}, end_row, arguments.k);
        load_panel(b, arguments.b, {corner.batch, corner.column, k}, arguments.n, arguments.k);
        __syncthreads();
        // Summed apart, so that the reference is well ahead of an f64 kernel's own error.
        double recent[PATCH * PATCH] = {};
        float recent_magnitudes[PATCH * PATCH] = {};
#pragma unroll 2
        for (int depth = 0; depth < DEPTH; depth++) {
#pragma unroll
            for (int i = 0; i < PATCH * PATCH; i++) {
                recent[i] += a.values[depth][row_of(i)] * b.values[depth][column_of(i)];
                recent_magnitudes[i] +=
                    a.magnitudes[depth][row_of(i)] * b.magnitudes[depth][column_of(i)];
            }
        }
#pragma unroll
        for (int i = 0; i < PATCH * PATCH; i++) {
            values[i] += recent[i];
            magnitudes[i] += recent_magnitudes[i];
        }
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < PATCH * PATCH; i++)
        sums[i] = {values[i], magnitudes[i]};
}
