// A trial's packed 4-bit weights, one at a time. This follows the words of gemm/packed.h, and
// shares nothing else with the kernels that multiply them.
#pragma once

#include "gemm/packed.h"
#include "gemm/trial.h"
#include "trial/data.cuh"

// Where one weight's parts lie.
class Weight
{
  public:
    Weight(const trial_operand &operand, i64 batch, i64 line, i64 k) : operand(operand)
    {
        const trial_matrix &blocks = operand.values;
        char *block = const_cast<char *>(static_cast<const char *>(blocks.data)) +
                      batch * blocks.batch_stride + u64(line) / PACKED_LINES * blocks.row_stride +
                      u64(k) / PACKED_DEPTH * blocks.column_stride;
        u32 band = u32(line) % PACKED_LINES / 16;
        u32 g = u32(line) % 8;
        u32 depth = u32(k) % PACKED_DEPTH;
        u32 lane = 4 * g + depth % 8 / 2;
        u32 entry = ((band * 8 + g) * PACKED_DEPTH + depth) >> operand.group_bits;
        second = u32(line) / 8 % 2;
        shift = 4 * (second + 2 * (depth / 8 % 2) + 4 * (depth % 2));
        word = reinterpret_cast<u32 *>(block) + ((band * 2 + depth / 64) * WARP + lane) * 4 +
               depth / 16 % 4;
        scales = block + PACKED_CODE_BYTES + entry * PACKED_ENTRY_BYTES(is_int4());
    }

    float value() const
    {
        u32 code = *word >> shift & CODE;
        if (is_int4()) {
            int zero_point = int(load(scales, ZERO_POINTS + second, type()) & CODE);
            return rounded(float(int(code) - zero_point) *
                           float(value_of(load(scales, second, type()), type())));
        }
        // The halves in each size of e2m1, as nibbles. Its products with a scale are exact.
        constexpr u32 halves = 0xc8643210;
        float size = float(halves >> 4 * (code % 8) & CODE) / 2;
        Bits scale = load(scales, second, TRIAL_E4M3);
        return (code < 8 ? size : -size) * (operand.packing == TRIAL_NVFP4
                                                ? float(any_value_of(scale, TRIAL_E4M3))
                                                : __uint_as_float(u32(scale) << 23));
    }

    void clear_code() const
    {
        atomicAnd(word, ~(CODE << shift));
    }

    // Gives its group a scale that leaves weights near 1, or zeros if it is only padding.
    void choose_scale(u64 seed, bool is_padding) const
    {
        u32 random = u32(scramble(seed));
        u32 kept = is_padding ? 0 : ~0u;
        if (!is_int4()) {
            constexpr u32 e4m3_eighth = 0x20; // three binades of it have 24 codes
            constexpr u32 e8m0_eighth = 124;
            u32 scale = operand.packing == TRIAL_NVFP4 ? e4m3_eighth + random % 24
                                                       : e8m0_eighth + random % 4;
            return store(scales, second, TRIAL_E4M3, scale & kept);
        }
        bool is_f16 = type() == TRIAL_F16;
        u32 sixteenth = is_f16 ? 0x2c00 : 0x3d80;
        u32 zero = is_f16 ? 0x6400 : 0x4300; // 1024 or 128, whose last place is 1
        store(scales, second, type(), (sixteenth + random % (2u << mantissa_bits())) & kept);
        store(scales, ZERO_POINTS + second, type(), (zero + (random >> 28)) & kept);
    }

  private:
    static constexpr u32 CODE = 15;
    static constexpr u32 ZERO_POINTS = 2; // elements into an entry

    bool is_int4() const
    {
        return operand.packing == TRIAL_INT4;
    }

    int type() const
    {
        return operand.values.type;
    }

    int mantissa_bits() const
    {
        return type() == TRIAL_F16 ? 10 : 7;
    }

    // To the nearest of A's type, and to even on a tie. No weight is subnormal there.
    float rounded(float exact) const
    {
        u32 place = 1u << (23 - mantissa_bits());
        u32 bits = __float_as_uint(exact);
        return __uint_as_float((bits + place / 2 - !(bits & place)) & -place);
    }

    const trial_operand &operand;
    u32 *word;
    char *scales;
    u32 shift;
    u32 second; // 1 for the later of an entry's two lines
};

// Makes weights of the random bytes that `fill` left, which serve as codes.
extern "C" __global__ void shape_weights(const trial_weights arguments)
{
    i64 lines = ceil_div<i64>(arguments.n, PACKED_LINES) * PACKED_LINES;
    i64 groups = ceil_div<i64>(arguments.k, PACKED_DEPTH) * PACKED_DEPTH >> arguments.b.group_bits;
    for_each_index(arguments.set_count * arguments.copies * lines * groups, [&](i64 i) {
        i64 first = i % groups << arguments.b.group_bits;
        i64 line = i / groups % lines;
        i64 matrix = i / groups / lines;
        trial_operand b = arguments.b;
        b.values.data = static_cast<const char *>(b.values.data) +
                        matrix / arguments.copies * arguments.set_bytes;
        i64 batch = matrix % arguments.copies;
        i64 padding = line < arguments.n ? larger(first, arguments.k) : first;
        Weight(b, batch, line, first).choose_scale(i, padding == first);
#pragma unroll 1
        for (i64 k = padding; k < first + (1 << b.group_bits); k++)
            Weight(b, batch, line, k).clear_code();
    });
}
