// A trial's data, and what a correct kernel makes of it, bit for bit. The reference shares nothing
// with the kernels that it checks: it divides plainly, and rounds by searching among the codes.
#include "gemm/packed.h"
#include "quantise/call.h"
#include "trial/data.cuh"

#include "quantise/trial.h"

constexpr int E2M1 = -1; // beside trial/data.h's types
constexpr int BYTE = TRIAL_I8;
constexpr float LEAST_NORMAL = 0x1p-126f;

struct Codes {
    u32 largest, sign;
};

inline Codes codes_of(int type)
{
    if (type == TRIAL_F16 || type == TRIAL_BF16)
        return {type == TRIAL_F16 ? 0x7bffu : 0x7f7fu, 0x8000};
    return type == E2M1 ? Codes{7, 8} : Codes{type == TRIAL_E4M3 ? 0x7eu : 0x7bu, 0x80};
}

inline double number(u32 code, int type)
{
    constexpr u32 e2m1_halves = 0xc8643210;
    if (type == E2M1)
        return (code & 8 ? -0.5 : 0.5) * (e2m1_halves >> 4 * (code & 7) & 15);
    return any_value_of(code, type);
}

__noinline__ inline u32 nearest(float value, int type)
{
    if (type == TRIAL_F32)
        return __float_as_uint(value);
    Codes codes = codes_of(type);
    double size = fabsf(value);
    u32 code = 0;
    for (u32 bit = codes.sign / 2; bit > 0; bit /= 2)
        if ((code | bit) <= codes.largest && number(code | bit, type) <= size)
            code |= bit;
    if (code < codes.largest) {
        double middle = (number(code, type) + number(code + 1, type)) / 2;
        code += size > middle || (size == middle && code % 2);
    }
    return code | (__float_as_uint(value) >> 31) * codes.sign;
}

inline int nearest_integer(float value, int offset, int lowest, int highest)
{
    return int(fminf(fmaxf(rintf(value) + float(offset), float(lowest)), float(highest)));
}

// Elements, codes and scales by their numbers in the whole batch.
struct View : quantise_trial {
    i64 elements() const
    {
        return call.batch * call.rows * call.columns;
    }

    i64 scales_in_matrix() const
    {
        return call.scale_rows * call.scale_columns;
    }

    i64 scales() const
    {
        return call.batch * scales_in_matrix();
    }

    i64 scale_of(i64 element) const
    {
        i64 row = element / call.columns;
        i64 matrix = row / call.rows;
        if (sharing <= SHARE_MATRIX)
            return matrix;
        i64 down = row % call.rows / (sharing == SHARE_SQUARE ? call.group : 1);
        return matrix * scales_in_matrix() + down * call.scale_columns +
               element % call.columns / call.group;
    }

    float value(i64 element) const
    {
        return float(value_of(load(call.values.data, element, value_type), value_type));
    }

    u32 code(i64 element) const
    {
        if (kind == TRIAL_CODES_8_BIT)
            return u32(load(call.codes.data, element, BYTE));
        i64 column = element % call.columns;
        i64 byte = element / call.columns * call.codes.ld + column / 2;
        return u32(load(call.codes.data, byte, BYTE)) >> column % 2 * 4 & 15;
    }

    float tensor_scale(i64 scale) const
    {
        return call.tensor_scale ? call.tensor_scale[scale / scales_in_matrix()] : 1;
    }

    float factor(i64 scale) const
    {
        if (sharing == SHARE_NOTHING)
            return 1;
        Bits bits = load(call.scales.data, scale, scale_type);
        if (kind == TRIAL_CODES_MXFP4)
            return bits ? __uint_as_float(u32(bits) << 23) : LEAST_NORMAL / 2;
        return float(any_value_of(bits, scale_type)) * tensor_scale(scale);
    }

    int zero_point(i64 scale) const
    {
        return call.zero_points ? call.zero_points[scale] : USUAL_ZERO_POINT;
    }

    u32 expected_code(i64 element) const
    {
        i64 scale = scale_of(element);
        float quotient = value(element) / factor(scale);
        if (kind == TRIAL_CODES_INT4)
            return nearest_integer(quotient, zero_point(scale), 0, 15);
        if (kind == TRIAL_CODES_8_BIT && code_type == TRIAL_I8)
            return nearest_integer(quotient, 0, -128, 127);
        return nearest(quotient, kind == TRIAL_CODES_8_BIT ? code_type : E2M1);
    }

    Bits expected_scale(i64 scale) const
    {
        float above = __uint_as_float(ranges[2 * scale]);
        float below = __uint_as_float(ranges[2 * scale + 1]);
        float size = fmaxf(above, below);
        if (kind == TRIAL_CODES_MXFP4)
            return max(int(__float_as_uint(size / 4) >> 23), 0);
        if (kind == TRIAL_CODES_NVFP4)
            return max(nearest(size / 6 / tensor_scale(scale), TRIAL_E4M3), 1u);
        if (kind == TRIAL_CODES_INT4)
            return max(
                nearest(fmaxf(call.zero_points ? (above + below) / 15 : size / 7, LEAST_NORMAL),
                        scale_type),
                1u);
        float largest =
            code_type == TRIAL_I8 ? 127 : float(number(codes_of(code_type).largest, code_type));
        return __float_as_uint(fmaxf(size / largest, LEAST_NORMAL));
    }
};

#define KERNEL(name) extern "C" __global__ void name(const __grid_constant__ View view)

// Fills inputs and outputs alike. The scales are such that some codes saturate.
KERNEL(fill)
{
    const quantise_call &call = view.call;
    constexpr i64 other_seeds = i64(1) << 56;
    for_each_index(call.packed.data ? 0 : view.elements(), [&](i64 i) {
        store(call.values.data, i, view.value_type, random_normal(i, view.value_type));
    });
    for_each_index(call.batch * call.rows * call.codes.ld, [&](i64 i) {
        store(call.codes.data, i, BYTE, random_element(other_seeds + i, view.code_type));
    });
    for_each_index(view.scales(), [&](i64 i) {
        u32 random = u32(scramble(2 * other_seeds + i));
        float size = view.kind == TRIAL_CODES_8_BIT ? 0x1p-8f : 0x1p-3f;
        float scale = size * (1 + float(random % 4096) / 1024);
        store(call.scales.data, i, view.scale_type,
              view.kind == TRIAL_CODES_MXFP4 ? __float_as_uint(scale) >> 23
                                             : nearest(scale, view.scale_type));
        if (call.zero_points)
            call.zero_points[i] = random >> 28;
    });
    if (call.tensor_scale)
        for_each_index(call.batch,
                       [&](i64 i) { call.tensor_scale[i] = 0.7f + 0.1f * float(i % 8); });
}

inline void raise(u32 *bits, float size)
{
    if (*bits < __float_as_uint(size))
        atomicMax(bits, __float_as_uint(size));
}

KERNEL(find_ranges)
{
    for_each_index(view.elements(), [&](i64 i) {
        float value = view.value(i);
        i64 scale = view.scale_of(i);
        raise(&view.ranges[2 * scale + (value < 0)], fabsf(value));
        raise(&view.ranges[2 * view.scales() + scale / view.scales_in_matrix()], fabsf(value));
    });
}

KERNEL(refer_tensor_scales)
{
    for_each_index(view.call.batch, [&](i64 i) {
        float size = __uint_as_float(view.ranges[2 * view.scales() + i]);
        view.call.tensor_scale[i] = fmaxf(size / (6 * 448), LEAST_NORMAL);
    });
}

KERNEL(refer_scales)
{
    for_each_index(view.scales(), [&](i64 i) {
        store(view.call.scales.data, i, view.scale_type, view.expected_scale(i));
        if (view.call.zero_points)
            view.call.zero_points[i] =
                nearest_integer(__uint_as_float(view.ranges[2 * i + 1]) / view.factor(i), 0, 0, 15);
    });
}

KERNEL(refer_codes)
{
    const quantise_call &call = view.call;
    const int in_byte = view.kind == TRIAL_CODES_8_BIT ? 1 : 2;
    for_each_index(call.batch * call.rows * call.codes.ld, [&](i64 i) {
        i64 first = i % call.codes.ld * in_byte;
        u32 byte = 0;
#pragma unroll 1
        for (int part = 0; part < in_byte && first + part < call.columns; part++)
            byte |= view.expected_code(i / call.codes.ld * call.columns + first + part) << 4 * part;
        store(call.codes.data, i, BYTE, byte);
    });
}

KERNEL(refer_values)
{
    for_each_index(view.elements(), [&](i64 i) {
        u32 code = view.code(i);
        i64 scale = view.scale_of(i);
        double unscaled =
            view.kind == TRIAL_CODES_INT4
                ? int(code) - view.zero_point(scale)
                : number(code, view.kind == TRIAL_CODES_8_BIT ? view.code_type : E2M1);
        store(view.call.values.data, i, view.value_type,
              nearest(float(unscaled) * view.factor(scale), view.value_type));
    });
}

inline void place_scale(const View &view, i64 element, char *block, int line, int k)
{
    i64 scale = view.scale_of(element);
    int entry =
        (line / 16 * 8 + line % 8) * (PACKED_DEPTH / view.entry_depth) + k / view.entry_depth;
    bool is_int4 = view.kind == TRIAL_CODES_INT4;
    char *at = block + PACKED_CODE_BYTES + entry * PACKED_ENTRY_BYTES(is_int4);
    int second = line / 8 % 2;
    store(at, second, view.scale_type, load(view.call.scales.data, scale, view.scale_type));
    int offset = view.scale_type == TRIAL_F16 ? 1024 : 128;
    if (is_int4)
        store(at, 2 + second, view.scale_type,
              nearest(float(offset + view.zero_point(scale)), view.scale_type));
}

// Into zeros. It sends each code to its place, where the kernel fetches each place's codes.
KERNEL(refer_packed)
{
    const quantise_call &call = view.call;
    for_each_index(view.elements(), [&](i64 i) {
        i64 row = i / call.columns % call.rows;
        i64 column = i % call.columns;
        char *matrix = static_cast<char *>(call.packed.data) +
                       i / call.columns / call.rows * call.packed.stride;
        if (row == 0 && column == 0)
            *reinterpret_cast<packed_header *>(matrix) = call.header;
        i64 index =
            row / PACKED_LINES * ceil_div<i64>(call.columns, PACKED_DEPTH) + column / PACKED_DEPTH;
        char *block = matrix + PACKED_HEADER_BYTES + index * view.block_bytes;
        int line = int(row % PACKED_LINES);
        int k = int(column % PACKED_DEPTH);
        int lane = line % 8 * 4 + k % 8 / 2;
        int word = ((line / 16 * 2 + k / 64) * WARP + lane) * 4 + k % 64 / 16;
        int nibble = line / 8 % 2 + k / 8 % 2 * 2 + k % 2 * 4;
        atomicAdd(reinterpret_cast<u32 *>(block) + word, view.code(i) << 4 * nibble);
        if (k % view.entry_depth == 0)
            place_scale(view, i, block, line, k);
    });
}

extern "C" __global__ void copy_expected(quantise_sets sets)
{
    for_each_index(sets.count * sets.words,
                   [&](i64 i) { sets.expected[sets.words + i] = sets.expected[i % sets.words]; });
}

extern "C" __global__ void judge(quantise_sets sets)
{
    u64 wrong = 0;
    for_each_index(sets.words,
                   [&](i64 i) { wrong += sets.expected[sets.words + i] != sets.expected[i]; });
    add_over_warp(&sets.tally->wrong, wrong);
}
