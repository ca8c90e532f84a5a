// Makes and judges the data on which GEMM kernels are checked and timed. The reference is fp64, and
// shares no product, indexing, conversion or epilogue code with any family.
//
// It has no parameters: types are arguments, so that one compile serves every problem.
#include "gemm/trial_product.cuh"

// From 0.375 to 0.75, or from 1.5 to 3: never so near 1 that a kernel could leave it out.
inline Bits random_scale(i64 seed)
{
    u64 bits = scramble(seed);
    return __float_as_uint((bits & 1 ? 0.375f : 1.5f) * (1 + float(bits >> 40) * 0x1p-24f));
}

// What an element holds before any call, unless it is poisoned.
inline Bits initial(const trial_span &span, i64 index)
{
    i64 seed = span.offset + index * bytes_of(span.type);
    return span.has_scales ? random_scale(seed) : random_element(seed, span.type);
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
    constexpr Bits nan = ~0ull; // of every floating type
    const trial_span &span = arguments.span;
    for_each_index(span.count, [&](i64 i) {
        bool poisoned = arguments.poisons && load_reference(arguments, i).is_output();
        store(span.pool + span.offset, i, span.type, poisoned ? nan : initial(span, i));
    });
}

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
    if (span.type == TRIAL_I32)
        y.value = int(i64(y.value));
    i64 lead_bytes = static_cast<const char *>(arguments.d.data) - (span.pool + span.offset);
    store_reference(arguments, lead_bytes / bytes_of(span.type) + index_of(arguments.d, place), y);
}

template <class Real>
inline void store_scalars(const trial_arguments &arguments)
{
    static_cast<Real *>(arguments.scalars)[0] = Real(arguments.alpha);
    static_cast<Real *>(arguments.scalars)[1] = Real(arguments.beta);
}

// One block for each tile of each matrix or group.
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
    u32 down = blockIdx.x / tiles_n;
    trial_band band =
        arguments.bands
            ? arguments.bands[down]
            : trial_band{down / tiles_m, i64(down % tiles_m) * REFERENCE_TILE, arguments.m};
    Place corner = {band.batch, band.first_row, i64(blockIdx.x % tiles_n) * REFERENCE_TILE};
    Sum sums[PATCH * PATCH];
    multiply(arguments, corner, band.end_row, sums);
#pragma unroll 1
    for (int i = 0; i < PATCH * PATCH; i += arguments.gated ? 2 : 1) {
        Place place = {corner.batch, corner.row + row_of(i), corner.column + column_of(i)};
        if (place.row < band.end_row && place.column < arguments.n)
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
        double error = any_value_of(found, span.type) - reference.value;
        tally.wrong += !(fabs(error) <= reference.bound);
        tally.squared_error += error * error;
        tally.squared_reference += reference.value * reference.value;
    });
    add_over_warp(&arguments.tally->squared_error, tally.squared_error);
    add_over_warp(&arguments.tally->squared_reference, tally.squared_reference);
    add_over_warp(&arguments.tally->wrong, tally.wrong);
}
