// Makes and judges the arrays of a user's kernel, one array to a launch. Each element starts as a
// function of its index, so inputs and guards are judged without a copy.
//
//   fill     gives an array and its guards their starting values, in every set
//   survey   sums up what the reference left
//   judge    compares what a variant left with that
#include "kernel/trial.h"
#include "trial/data.cuh"

constexpr bool is_real(const trial_array &array)
{
    return array.type < TRIAL_SIGNED;
}

constexpr i64 guard_of(const trial_array &array)
{
    return GUARD_BYTES / array.bytes;
}

// Elements move as the real type of their width, unless they are bytes.
constexpr int carrier_of(const trial_array &array)
{
    return array.bytes == 8 ? TRIAL_F64 : array.bytes == 4 ? TRIAL_F32 : TRIAL_F16;
}

inline Bits element(const trial_array &array, const char *data, i64 index)
{
    return array.bytes == 1 ? Bits(data[index]) & 0xff : load(data, index, carrier_of(array));
}

inline Bits cut_to_width(const trial_array &array, Bits bits)
{
    return bits & ~Bits(0) >> (64 - 8 * array.bytes);
}

inline double number_of(const trial_array &array, Bits bits)
{
    int spare = 64 - 8 * array.bytes;
    if (is_real(array))
        return value_of(bits, array.type);
    return array.type == TRIAL_SIGNED ? double(i64(bits << spare) >> spare) : double(bits);
}

inline Bits uniform_real(const trial_array &array, u64 random)
{
    Double wide;
    wide.value = array.lowest + (array.highest - array.lowest) * (double(random >> 11) * 0x1p-53);
    u32 word = __float_as_uint(float(wide.value));
    if (array.type == TRIAL_F16)
        return (word >> 16 & F16_SIGN) |
               __float_as_uint(fabsf(float(wide.value)) / F16_SCALE) >> F16_SHIFT;
    return array.type == TRIAL_F64 ? wide.bits : array.type == TRIAL_BF16 ? word >> 16 : word;
}

inline Bits starting_value(const trial_array &array, i64 index)
{
    // A NaN, or an integer that is less likely a result than -1 is.
    if (index < 0 || index >= array.count || array.start == START_POISONED)
        return cut_to_width(array, is_real(array) ? ~Bits(0) : 0xa5a5a5a5a5a5a5a5);
    if (array.start == START_NORMAL)
        return random_normal(array.seed + index, array.type);
    u64 random = scramble(array.seed + index);
    if (is_real(array))
        return uniform_real(array, random);
    return cut_to_width(array,
                        array.first_whole + (array.choices ? random % array.choices : random));
}

extern "C" __global__ __launch_bounds__(TRIAL_THREADS) void fill(trial_array array)
{
    i64 span = array.count + 2 * guard_of(array);
    for_each_index(span * array.set_count, [&](i64 place) {
        char *data = array.data + place / span * array.set_bytes;
        i64 index = place % span - guard_of(array);
        Bits bits = starting_value(array, index);
        if (array.bytes == 1)
            data[index] = char(bits);
        else
            store(data, index, carrier_of(array), bits);
    });
}

// Visits the results, and returns how many other elements have changed though they may not.
template <class Visit>
inline u64 for_each_result(const trial_array &array, const char *data, Visit visit)
{
    u64 strays = 0;
    for_each_index(array.count + 2 * guard_of(array), [&](i64 place) {
        i64 index = place - guard_of(array);
        Bits bits = element(array, data, index);
        if (index < 0 || index >= array.count || array.end == END_UNCHANGED)
            strays += bits != starting_value(array, index);
        else if (array.end == END_EXPECTED)
            visit(index, bits);
    });
    return strays;
}

extern "C" __global__ __launch_bounds__(TRIAL_THREADS) void survey(trial_array array)
{
    array_tally own = {};
    own.judged.wrong = for_each_result(array, array.expected, [&](i64 index, Bits bits) {
        double value = number_of(array, bits);
        if (array.start == START_POISONED && bits == starting_value(array, index))
            own.unwritten++;
        else if (value != value)
            own.not_numbers++;
        else if (!isfinite(value))
            own.not_finite++;
        else
            own.judged.squared_reference += value * value;
    });
    add_over_warp(&array.tally->judged.wrong, own.judged.wrong);
    add_over_warp(&array.tally->judged.squared_reference, own.judged.squared_reference);
    add_over_warp(&array.tally->unwritten, own.unwritten);
    add_over_warp(&array.tally->not_numbers, own.not_numbers);
    add_over_warp(&array.tally->not_finite, own.not_finite);
}

extern "C" __global__ __launch_bounds__(TRIAL_THREADS) void judge(trial_array array)
{
    double squared_error = 0;
    u64 wrong = 0;
    u64 strays = for_each_result(array, array.data, [&](i64 index, Bits bits) {
        Bits expected = element(array, array.expected, index);
        if (bits == expected)
            return;
        double wanted = number_of(array, expected);
        double error = fabs(number_of(array, bits) - wanted);
        squared_error += error * error;
        wrong += !is_real(array) || !isfinite(wanted) ||
                 !(error <= array.tolerance * (fabs(wanted) + array.scale));
    });
    add_over_warp(&array.tally->judged.squared_error, squared_error);
    add_over_warp(&array.tally->judged.wrong, wrong + strays);
}
