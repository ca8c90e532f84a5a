// From a block of packed 4-bit weights (gemm/packed.h) to fragments of A's type.
//
// Parameters: DTYPE, DTYPE_B, and PACKED_GROUP, the k that share a scale.
#pragma once

#include "device/pairs.cuh"
#include "gemm/packed.h"

constexpr bool IS_INT4 = DTYPE_B == DTYPE_INT4;
constexpr int BLOCK_BYTES = PACKED_BLOCK_BYTES(PACKED_GROUP, IS_INT4);
constexpr int PACKED_SLICE = 16; // of k, in a word of codes

// A thread's entries for one block.
struct BlockScales {
    static constexpr int BYTES = PACKED_DEPTH / PACKED_GROUP * PACKED_ENTRY_BYTES(IS_INT4);
    u32 words[BYTES / sizeof(u32)];

    // In the block, for the lanes with this g in a band.
    static constexpr u32 offset(u32 band, u32 g)
    {
        return PACKED_CODE_BYTES + (band * 8 + g) * BYTES;
    }

    // Of the thread's two lines, in A's type.
    u32 scales(int slice) const
    {
        int entry = slice * PACKED_SLICE / PACKED_GROUP;
        if (IS_INT4)
            return words[2 * entry];
        u32 bytes = __byte_perm(words[entry / 2], 0, entry % 2 ? 0x4342 : 0x4140);
        if (DTYPE_B == DTYPE_NVFP4)
            return rebias<7>(bytes << (MANTISSA_BITS - 3));
        // As a bf16's exponent, the lowest code is 0 and not 2^-127, and the highest infinity and
        // not NaN.
        u32 powers = bytes << 7;
        return DTYPE == DTYPE_BF16 ? powers
                                   : narrow_pair(__uint_as_float(powers << 16),
                                                 __uint_as_float(powers & 0xffff0000), f16{});
    }

    u32 zero_points(int slice) const
    {
        return words[IS_INT4 ? 2 * (slice * PACKED_SLICE / PACKED_GROUP) + 1 : 0];
    }
};

// In the block, a lane's four words for one half of k.
constexpr u32 codes_offset(u32 band, u32 half, u32 lane)
{
    return ((band * 2 + half) * WARP + lane) * sizeof(uint4);
}

// Nibbles i and i + 4, before their scale.
inline u32 decode_pair(u32 word, int i, u32 zero_point)
{
    if (IS_INT4) {
        // With a nibble in its last bits, 2^MANTISSA_BITS becomes that much more.
        constexpr u32 base = (EXPONENT_BIAS + MANTISSA_BITS) << MANTISSA_BITS;
        return pair_difference(select_or<0x000f000f, base * BOTH>(word >> 4 * i), zero_point);
    }
    constexpr u32 signs = 0x8000 * BOTH;
    constexpr u32 sizes = (7 << (MANTISSA_BITS - 1)) * BOTH;
    if (DTYPE == DTYPE_BF16) {
        // One product makes both copies of the nibble, which here do not overlap.
        int low = i % 2 * 4;
        u32 nibbles = word >> i / 2 * 8 & (0xf << low) * BOTH;
        return rebias<1>(nibbles * ((1 << 12 | 1 << (MANTISSA_BITS - 1)) >> low) & (signs | sizes));
    }
    int rise = MANTISSA_BITS - 1 - 4 * i;
    u32 size = rise >= 0 ? word << rise : word >> -rise;
    return rebias<1>((word << (12 - 4 * i) & signs) | (size & sizes));
}

// mma.sync's left operand for one of the block's eight slices. Its x and z are also the right
// operand for line g, and its y and w for line g + 8.
inline uint4 decode_weights(u32 word, const BlockScales &entries, int slice)
{
    u32 scales = entries.scales(slice);
    u32 zero_points = entries.zero_points(slice);
    u32 pairs[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
        pairs[i] =
            pair_product(decode_pair(word, i, spread(zero_points, i % 2)), spread(scales, i % 2));
    return {pairs[0], pairs[1], pairs[2], pairs[3]};
}
