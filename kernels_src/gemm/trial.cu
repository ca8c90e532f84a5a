// Makes and judges the data on which GEMM kernels are checked and timed. The reference is fp64, and
// shares no product or indexing code with any family.
//
// Parameter: DTYPE.
#include "device/element.cuh"
#include "gemm/trial.h"

#ifdef PTX_TYPE
using Precise = float;
#else
using Precise = double;
#endif

struct __align__(2 * sizeof(Precise)) Reference
{
    Precise value, bound;
};
static_assert(sizeof(Reference) == REFERENCE_BYTES(sizeof(Element)));

constexpr int PATCH = REFERENCE_TILE / TRIAL_SIDE;
constexpr int DEPTH = 16;

// The finaliser of SplitMix64.
inline u64 scramble(u64 x)
{
    x = (x + 1) * 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

// Box and Muller's method, with the low bits of a double filled in too.
inline Element random_normal(i64 index)
{
    constexpr float two_pi = 6.2831853f;
    u64 bits = scramble(index);
    float radius = sqrtf(fabsf(2 * __logf(float((bits >> 40) + 1) * 0x1p-24f)));
    Real value = radius * __cosf(two_pi * float(bits & 0xffffff) * 0x1p-24f);
    return narrow(value * (1 + Real(u32(bits >> 8)) * Real(0x1p-52)));
}

inline bool is_output(Reference reference)
{
    return reference.bound >= 0;
}

// What an element of the span holds before a call, unless it is poisoned.
inline Element initial(i64 index)
{
    return random_normal(~index);
}

template <class Visit>
inline void for_each_index(i64 count, Visit visit)
{
    for (i64 i = i64(blockIdx.x) * TRIAL_THREADS + threadIdx.x; i < count;
         i += i64(gridDim.x) * TRIAL_THREADS)
        visit(i);
}

extern "C" __global__ void fill(const trial_arguments arguments)
{
    for_each_index(arguments.pool_count,
                   [&](i64 i) { static_cast<Element *>(arguments.pool)[i] = random_normal(i); });
}

extern "C" __global__ void reset(const trial_arguments arguments)
{
    const Element poison = narrow(__int_as_float(-1));
    for_each_index(arguments.span_count, [&](i64 i) {
        bool poisoned =
            arguments.beta == 0 && is_output(static_cast<Reference *>(arguments.references)[i]);
        static_cast<Element *>(arguments.span)[i] = poisoned ? poison : initial(i);
    });
}

using Panel = double[DEPTH][REFERENCE_TILE + 1];

inline void load_panel(Panel &panel, const trial_matrix &matrix, i64 first, i64 extent, i64 first_k,
                       i64 k)
{
    for (int i = int(threadIdx.x); i < DEPTH * REFERENCE_TILE; i += TRIAL_THREADS) {
        int depth = matrix.k_stride == 1 ? i % DEPTH : i / REFERENCE_TILE;
        int at = matrix.k_stride == 1 ? i / DEPTH : i % REFERENCE_TILE;
        i64 index = (first + at) * matrix.extent_stride + (first_k + depth) * matrix.k_stride;
        bool inside = first + at < extent && first_k + depth < k;
        panel[depth][at] = inside ? widen(static_cast<const Element *>(matrix.data)[index]) : 0;
    }
}

inline void store_reference(const trial_arguments &arguments, i64 row, i64 column, double sum,
                            double magnitude)
{
    if (row >= arguments.m || column >= arguments.n)
        return;
    i64 index = arguments.c_offset + row * arguments.ldc + column;
    double old = arguments.beta * widen(initial(index));
    double value = arguments.alpha * sum + old;
    double bound = arguments.rounding * fabs(value) + arguments.underflow +
                   arguments.summation * (fabs(arguments.alpha) * magnitude + fabs(old));
    static_cast<Reference *>(arguments.references)[index] = {Precise(value), Precise(bound)};
}

// One block for each tile.
extern "C" __global__ void __launch_bounds__(TRIAL_THREADS) refer(const trial_arguments arguments)
{
    __shared__ Panel a;
    __shared__ Panel b;
    i64 tiles_n = ceil_div<i64>(arguments.n, REFERENCE_TILE);
    i64 first_row = blockIdx.x / tiles_n * REFERENCE_TILE;
    i64 first_column = blockIdx.x % tiles_n * REFERENCE_TILE;
    int y = int(threadIdx.x) / TRIAL_SIDE;
    int x = int(threadIdx.x) % TRIAL_SIDE;
    double sums[PATCH * PATCH] = {};
    double magnitudes[PATCH * PATCH] = {};

    for (i64 k = 0; k < arguments.k; k += DEPTH) {
        load_panel(a, arguments.a, first_row, arguments.m, k, arguments.k);
        load_panel(b, arguments.b, first_column, arguments.n, k, arguments.k);
        __syncthreads();
        // Summed apart, so that the reference is well ahead of an f64 kernel's own error.
        double recent[PATCH * PATCH] = {};
#pragma unroll 2
        for (int depth = 0; depth < DEPTH; depth++) {
#pragma unroll
            for (int i = 0; i < PATCH * PATCH; i++) {
                double left = a[depth][y + i / PATCH * TRIAL_SIDE];
                double right = b[depth][x + i % PATCH * TRIAL_SIDE];
                recent[i] += left * right;
                magnitudes[i] += fabs(left) * fabs(right);
            }
        }
#pragma unroll
        for (int i = 0; i < PATCH * PATCH; i++)
            sums[i] += recent[i];
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < PATCH * PATCH; i++)
        store_reference(arguments, first_row + y + i / PATCH * TRIAL_SIDE,
                        first_column + x + i % PATCH * TRIAL_SIDE, sums[i], magnitudes[i]);
}

template <class T>
inline void add_over_warp(T *total, T value)
{
    for (int gap = WARP / 2; gap > 0; gap /= 2)
        value += __shfl_down_sync(ALL_LANES, value, gap);
    if (threadIdx.x % WARP == 0 && value != 0)
        atomicAdd(total, value);
}

extern "C" __global__ void judge(const trial_arguments arguments)
{
    trial_tally tally = {};
    for_each_index(arguments.span_count, [&](i64 i) {
        Reference reference = static_cast<const Reference *>(arguments.references)[i];
        Element found = static_cast<const Element *>(arguments.span)[i];
        if (!is_output(reference)) {
            tally.wrong += !(found == initial(i));
            return;
        }
        Precise error = Precise(widen(found)) - reference.value;
        tally.wrong += !(fabs(error) <= reference.bound);
        tally.squared_error += error * error;
        tally.squared_reference += reference.value * reference.value;
    });
    add_over_warp(&arguments.tally->squared_error, tally.squared_error);
    add_over_warp(&arguments.tally->squared_reference, tally.squared_reference);
    add_over_warp(&arguments.tally->wrong, tally.wrong);
}
