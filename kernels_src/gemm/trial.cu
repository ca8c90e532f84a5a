// Makes and judges the data on which GEMM kernels are checked and timed. The reference is fp64, and
// shares no product, indexing, conversion or epilogue code with any family.
//
// It has no parameters: types are arguments, so that one compile serves every problem.
#include "gemm/trial.h"
#include "trial/data.cuh"

constexpr int PATCH = REFERENCE_TILE / TRIAL_SIDE;
constexpr int DEPTH = 16;
static_assert(TRIAL_SIDE * TRIAL_SIDE == TRIAL_THREADS);

// What an element holds before any call, unless it is poisoned.
inline Bits initial(const trial_span &span, i64 index)
{
    return random_normal(span.offset + index * bytes_of(span.type), span.type);
}

struct Reference {
    double value, bound;

    bool is_output() const
    {
        return bound >= 0;
    }
};
static_assert(sizeof(Reference) == REFERENCE_BYTES(4) && sizeof(float2) == REFERENCE_BYTES(2));

inline Reference load_reference(const trial_arguments &arguments, i64 index)
{
    if (bytes_of(arguments.span.type) > 2)
        return static_cast<const Reference *>(arguments.references)[index];
    float2 pair = static_cast<const float2 *>(arguments.references)[index];
    return {pair.x, pair.y};
}

inline void store_reference(const trial_arguments &arguments, i64 index, Reference reference)
{
    if (bytes_of(arguments.span.type) > 2)
        static_cast<Reference *>(arguments.references)[index] = reference;
    else
        static_cast<float2 *>(arguments.references)[index] = {float(reference.value),
                                                              float(reference.bound)};
}

extern "C" __global__ void fill(const trial_fill arguments)
{
    for_each_index(arguments.span.count * arguments.set_count, [&](i64 i) {
        trial_span span = arguments.span;
        span.offset += i / span.count * arguments.set_bytes;
        store(span.pool + span.offset, i % span.count, span.type, initial(span, i % span.count));
    });
}

extern "C" __global__ void reset(const trial_arguments arguments)
{
    constexpr Bits nan = ~0ull; // of every type
    const trial_span &span = arguments.span;
    for_each_index(span.count, [&](i64 i) {
        bool poisoned = arguments.poisons && load_reference(arguments, i).is_output();
        store(span.pool + span.offset, i, span.type, poisoned ? nan : initial(span, i));
    });
}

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
               ? value_of(load(matrix.data, index_of(matrix, place), matrix.type), matrix.type)
               : 0;
}

// A product's element, and that of (|A| |B|).
struct Sum {
    double value, magnitude;
};

inline Reference scale(const trial_arguments &arguments, Sum sum, Place place)
{
    double old = arguments.beta * element(arguments.c, place);
    double bias = element(arguments.bias, place);
    return {arguments.alpha * sum.value + old + bias,
            arguments.bounds.summation *
                (fabs(arguments.alpha) * sum.magnitude + fabs(old) + fabs(bias))};
}

// Each activation is x times a share of it.
inline double share(int activation, double x)
{
    constexpr double root_2 = 1.4142135623730951;
    constexpr double root_2_over_pi = 0.7978845608028654;
    constexpr double cubic = 0.044715;
    if (activation == TRIAL_RELU)
        return x > 0;
    if (activation == TRIAL_GELU)
        return (1 + erf(x * (root_2 / 2))) / 2;
    // (1 + tanh(u)) / 2 is the logistic function of 2u.
    double argument = activation == TRIAL_SILU ? x : 2 * root_2_over_pi * (x + cubic * x * x * x);
    return 1 / (1 + exp(-argument));
}

inline Reference activate(const trial_arguments &arguments, Reference x)
{
    constexpr double steepest = 1.13; // GELU's slope at the root of 2
    if (arguments.activation == TRIAL_IDENTITY)
        return x;
    return {x.value * share(arguments.activation, x.value),
            steepest * x.bound + arguments.bounds.activation * fabs(x.value)};
}

// `sums` starts at the place, and has its neighbour next.
inline void finish(const trial_arguments &arguments, const Sum *sums, Place place)
{
    const trial_bounds &bounds = arguments.bounds;
    Reference y = activate(arguments, scale(arguments, sums[0], place));
    if (arguments.gated) {
        Reference gate = scale(arguments, sums[1], {place.batch, place.row, place.column + 1});
        y.bound = y.bound * (fabs(gate.value) + gate.bound) + fabs(y.value) * gate.bound;
        y.value *= gate.value;
        y.bound += bounds.operation * fabs(y.value);
        place.column /= 2;
    }
    if (arguments.residual.data) {
        y.value += element(arguments.residual, place);
        y.bound += bounds.operation * fabs(y.value);
    }
    y.bound += bounds.rounding * (fabs(y.value) + y.bound) + bounds.underflow;

    const trial_span &span = arguments.span;
    i64 lead_bytes = static_cast<const char *>(arguments.d.data) - (span.pool + span.offset);
    store_reference(arguments, lead_bytes / bytes_of(span.type) + index_of(arguments.d, place), y);
}

// A bound needs no more than f32, and most GPUs are slow in f64.
struct Panel {
    double values[DEPTH][REFERENCE_TILE + 1];
    float magnitudes[DEPTH][REFERENCE_TILE + 1];
};

inline void load_panel(Panel &panel, const trial_matrix &matrix, Place first, i64 rows, i64 k)
{
#pragma unroll
    for (int pass = 0; pass < DEPTH * REFERENCE_TILE / TRIAL_THREADS; pass++) {
        int i = pass * TRIAL_THREADS + int(threadIdx.x);
        int depth = matrix.column_stride == 1 ? i % DEPTH : i / REFERENCE_TILE;
        int at = matrix.column_stride == 1 ? i / DEPTH : i % REFERENCE_TILE;
        Place place = {first.batch, first.row + at, first.column + depth};
        double value = place.row < rows && place.column < k ? element(matrix, place) : 0;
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

inline void multiply(const trial_arguments &arguments, Place corner, Sum (&sums)[PATCH * PATCH])
{
    __shared__ Panel a;
    __shared__ Panel b;
    double values[PATCH * PATCH] = {};
    double magnitudes[PATCH * PATCH] = {};
    for (i64 k = 0; k < arguments.k; k += DEPTH) {
        load_panel(a, arguments.a, {corner.batch, corner.row, k}, arguments.m, arguments.k);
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

template <class Real>
inline void store_scalars(const trial_arguments &arguments)
{
    static_cast<Real *>(arguments.scalars)[0] = Real(arguments.alpha);
    static_cast<Real *>(arguments.scalars)[1] = Real(arguments.beta);
}

// One block for each tile of each matrix.
extern "C" __global__ void __launch_bounds__(TRIAL_THREADS) refer(const trial_arguments arguments)
{
    if (blockIdx.x == 0 && threadIdx.x == 0) {
        if (arguments.span.type == TRIAL_F64)
            store_scalars<double>(arguments);
        else
            store_scalars<float>(arguments);
    }
    u32 tiles_m = u32(ceil_div<i64>(arguments.m, REFERENCE_TILE));
    u32 tiles_n = u32(ceil_div<i64>(arguments.n, REFERENCE_TILE));
    Place corner = {blockIdx.x / tiles_n / tiles_m,
                    i64(blockIdx.x / tiles_n % tiles_m) * REFERENCE_TILE,
                    i64(blockIdx.x % tiles_n) * REFERENCE_TILE};
    Sum sums[PATCH * PATCH];
    multiply(arguments, corner, sums);
#pragma unroll 1
    for (int i = 0; i < PATCH * PATCH; i += arguments.gated ? 2 : 1) {
        Place place = {corner.batch, corner.row + row_of(i), corner.column + column_of(i)};
        if (place.row < arguments.m && place.column < arguments.n)
            finish(arguments, sums + i, place);
    }
}

extern "C" __global__ void judge(const trial_arguments arguments)
{
    const trial_span &span = arguments.span;
    trial_tally tally = {};
    for_each_index(span.count, [&](i64 i) {
        Reference reference = load_reference(arguments, i);
        Bits found = load(span.pool + span.offset, i, span.type);
        if (!reference.is_output()) {
            tally.wrong += found != initial(span, i);
            return;
        }
        double error = value_of(found, span.type) - reference.value;
        tally.wrong += !(fabs(error) <= reference.bound);
        tally.squared_error += error * error;
        tally.squared_reference += reference.value * reference.value;
    });
    add_over_warp(&arguments.tally->squared_error, tally.squared_error);
    add_over_warp(&arguments.tally->squared_reference, tally.squared_reference);
    add_over_warp(&arguments.tally->wrong, tally.wrong);
}
