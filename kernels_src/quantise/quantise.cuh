// Values to codes. A thread takes runs of 16 neighbours, HELD at a time.
//
// Where scales are computed, a team of threads finds the range of what shares one, and then encodes
// it from its registers. If that is more than the team holds, all but its start is read again.
// A whole matrix's scale comes from two kernels before: `reset` and `measure`. They raise it in
// place, with integer atomics, whose order cannot matter.
//
// Parameters: GIVEN, if the scales are to be read.
#pragma once

#include "quantise/scales.cuh"

constexpr int RUN = QUANTISE_RUN;
constexpr bool IN_TEAMS = !GIVEN && SHARING >= SHARE_ROW_PART;

struct Values {
    Fields<RUN, 8 * ELEMENT_BYTES> fields;

    void load(const quantise_call &call, Place place)
    {
        fields.load(place.values(call), place.count);
    }

    float operator[](int i) const
    {
        return widen(bits_as<Element>(Either<ELEMENT_BYTES == 2, u16, u32>(fields.get(i))));
    }

    void widen_range(Range &range) const
    {
#pragma unroll
        for (int i = 0; i < RUN; i++)
            range.add((*this)[i]);
    }
};

template <class Divide>
inline Fields<RUN, CODE_BITS> encode_run(const Values &values, int zero_point, Divide divide)
{
    Fields<RUN, CODE_BITS> codes;
#pragma unroll
    for (int i = 0; i < RUN; i += 2)
        codes.set(i, encode_pair(divide(values[i]), divide(values[i + 1]), zero_point));
    return codes;
}

// Apart, so that its sixteen long divisions cost the usual path no registers.
__noinline__ inline Fields<RUN, CODE_BITS> encode_slowly(Values values, Scale scale)
{
    return encode_run(values, scale.zero_point, [&](float value) {
        float quotient = value / scale.factor;
        return quotient == quotient ? quotient : __uint_as_float(F32_NAN);
    });
}

inline void store_codes(const quantise_call &call, Place place, const Values &values, Scale scale)
{
    if (place.count == 0)
        return;
    Divisor divisor(scale.factor);
    auto quickly = [&](float value) {
        return SHARING == SHARE_NOTHING ? value : divisor.divide_quickly(value);
    };
    auto codes = divisor.is_quick() ? encode_run(values, scale.zero_point, quickly)
                                    : encode_slowly(values, scale);
    codes.store(place.codes(call), place.count);
}

// Sizes order as their bits do, and a NaN above them all. Every thread of the block must call.
inline u32 largest_in_team(u32 bits, int team, u32 *of_warps)
{
#pragma unroll
    for (int gap = 1; gap < WARP; gap *= 2)
        if (gap < team)
            bits = max(bits, __shfl_xor_sync(ALL_LANES, bits, gap));
    if (team <= WARP)
        return bits;
    if (threadIdx.x % WARP == 0)
        of_warps[threadIdx.x / WARP] = bits;
    __syncthreads();
    u32 first = (threadIdx.x & -team) / WARP;
    for (int warp = 0; warp < team / WARP; warp++)
        bits = max(bits, of_warps[first + warp]);
    return bits;
}

inline Range range_of_team(Range own, int team)
{
    __shared__ u32 of_warps[2][QUANTISE_THREADS / WARP];
    auto bits = [](float size) { return __float_as_uint(fabsf(size)); };
    u32 above =
        largest_in_team(IS_FP4 && own.has_nan ? F32_NAN : bits(own.above), team, of_warps[0]);
    u32 below = ZERO_POINTS ? largest_in_team(bits(own.below), team, of_warps[1]) : 0;
    return {__uint_as_float(above), __uint_as_float(below), above == F32_NAN};
}

// What shares one scale, as runs that are counted row by row.
class Group
{
  public:
    static constexpr int SIDE_RUNS = larger(FIXED_GROUP / RUN, 1);
    static constexpr int FIXED_RUNS = SIDE_RUNS * (SHARING == SHARE_SQUARE ? FIXED_GROUP : 1);
    const i64 runs;

    Group(const quantise_call &call, u64 index)
        : runs(FIXED_GROUP ? FIXED_RUNS : i64(ceil_div<u64>(call.group, RUN))), call(call),
          down(i64(index / u64(call.scale_columns))), along(i64(index) - down * call.scale_columns)
    {
    }

    Place run(i64 index) const
    {
        i64 first = along * (FIXED_GROUP ? FIXED_GROUP : call.group);
        Place place = SHARING == SHARE_SQUARE
                          ? Place::at<RUN>(call, down * FIXED_GROUP + u32(index) / SIDE_RUNS,
                                           first + u32(index) % SIDE_RUNS * RUN)
                          : Place::at<RUN>(call, down, first + index * RUN);
        place.count = index < runs ? place.count : 0;
        return place;
    }

    Scale compute_scale(Range range, bool stores) const
    {
        return Scale::compute(call, range, offset_in(call.scales, down, along),
                              stores && down < call.scale_rows);
    }

  private:
    const quantise_call &call;
    const i64 down, along;
};

inline void quantise_in_teams(const quantise_call &call, int team_bits)
{
    constexpr int fixed_team = smaller<int>(larger(Group::FIXED_RUNS / HELD, 1), QUANTISE_THREADS);
    const int team = FIXED_GROUP ? fixed_team : 1 << team_bits;
    const int member = int(threadIdx.x) & (team - 1);
    const u64 thread = u64(blockIdx.x) * QUANTISE_THREADS + threadIdx.x;
    const Group group(call, FIXED_GROUP ? thread / fixed_team : thread >> team_bits);
    const int step = team * HELD;

    Values held[HELD];
    auto load = [&](i64 first) {
#pragma unroll
        for (int i = 0; i < HELD; i++)
            held[i].load(call, group.run(first + i * team + member));
    };

    // Backwards, to end with the start in hand.
    Range range;
#pragma unroll 1
    for (i64 first = (group.runs - 1) & -i64(step); first >= 0; first -= step) {
        load(first);
#pragma unroll
        for (const Values &values : held)
            values.widen_range(range);
    }
    Scale scale = group.compute_scale(range_of_team(range, team), member == 0);

#pragma unroll 1
    for (i64 first = 0; first < group.runs; first += step) {
        if (first > 0)
            load(first);
#pragma unroll
        for (int i = 0; i < HELD; i++)
            store_codes(call, group.run(first + i * team + member), held[i], scale);
    }
}

inline void quantise_by_known_scales(const quantise_call &call)
{
    Place places[HELD];
    Values held[HELD];
    Scale scales[HELD];
#pragma unroll
    for (int i = 0; i < HELD; i++) {
        places[i] = Place::of_run<RUN>(call, own_run(blockIdx.x, i));
        held[i].load(call, places[i]);
    }
#pragma unroll
    for (int i = 0; i < HELD; i++)
        scales[i] = Scale::load(call, places[i]);
#pragma unroll
    for (int i = 0; i < HELD; i++)
        store_codes(call, places[i], held[i], scales[i]);
}

// With no count of blocks, ptxas would spill to make room for one more.
extern "C" __global__ void __launch_bounds__(QUANTISE_THREADS, 2)
    convert(const __grid_constant__ quantise_arguments arguments)
{
    if (!begin(arguments.call))
        return;
    if (IN_TEAMS)
        quantise_in_teams(arguments.call, arguments.team_bits);
    else
        quantise_by_known_scales(arguments.call);
}

#if TENSOR_SCALE == TENSOR_SCALE_COMPUTED || (SHARING == SHARE_MATRIX && !GIVEN)
inline float *matrix_scale(const quantise_call &call)
{
    if (FORMAT == DTYPE_NVFP4)
        return call.tensor_scale + own_matrix();
    return static_cast<float *>(call.scales.data) + offset_in(call.scales, 0, 0);
}

extern "C" __global__ void reset(const __grid_constant__ quantise_arguments arguments)
{
    if (begin(arguments.call))
        *matrix_scale(arguments.call) = LEAST_NORMAL;
}

extern "C" __global__ void __launch_bounds__(QUANTISE_THREADS)
    measure(const __grid_constant__ quantise_arguments arguments)
{
    const quantise_call &call = arguments.call;
    if (!begin(call))
        return;
    const u64 runs = call.rows * ceil_div<u64>(call.columns, RUN);
    Range range;
    for (u64 block = blockIdx.x; own_run(block, 0) < runs; block += gridDim.x) {
        Values held[HELD];
#pragma unroll
        for (int i = 0; i < HELD; i++)
            held[i].load(call, Place::of_run<RUN>(call, own_run(block, i)));
#pragma unroll
        for (const Values &values : held)
            values.widen_range(range);
    }
    constexpr float largest = LARGEST_CODE * (FORMAT == DTYPE_NVFP4 ? E4M3::LARGEST : 1);
    float scale = range_of_team({range.above}, QUANTISE_THREADS).above / largest;
    if (threadIdx.x == 0)
        atomicMax(reinterpret_cast<u32 *>(matrix_scale(call)), __float_as_uint(scale));
}
#endif
