// One element of A or B at a time, as the plain family multiplies it.
#pragma once

#include "device/element.cuh"
#include "gemm/packed.h"
#include "gemm/plain.h"

// Integers wrap around.
using Term = Either<DTYPE == DTYPE_I8, u32, Real>;

template <int TYPE, bool IS_ACROSS, int SCALE>
struct StoredOperand {
    static constexpr bool ACROSS = IS_ACROSS;
    const Stored<TYPE> *data;
    i64 ld;
    const float *scales = nullptr;
    i64 scales_ld = 0;

    StoredOperand(const plain_arguments &arguments, int side, i64 batch)
    {
        const gemm_matrix &matrix = side ? arguments.b : arguments.a;
        data = static_cast<const Stored<TYPE> *>(matrix.data) + batch * matrix.stride;
        ld = matrix.ld;
#if SCALE_A >= SCALE_1X128
        const gemm_matrix &blocks = arguments.output.scales[side];
        scales = static_cast<const float *>(blocks.data) + batch * blocks.stride;
        scales_ld = blocks.ld;
#endif
    }

    Term at(i64 line, i64 k) const
    {
        Stored<TYPE> stored = data[ACROSS ? k * ld + line : line * ld + k];
        if constexpr (TYPE == DTYPE_I8) {
            return Term(int(stored));
        } else if constexpr (SCALE >= SCALE_1X128) {
            u64 row = SCALE == SCALE_128X128 ? u64(line) / SCALE_BLOCK : line;
            return widen(stored) * scales[row * scales_ld + u64(k) / SCALE_BLOCK];
        } else {
            return widen(stored);
        }
    }
};

using OperandA = StoredOperand<DTYPE, A_ACROSS, SCALE_A>;

#if IS_PACKED
constexpr bool IS_INT4 = DTYPE_B == DTYPE_INT4;

// The group of int4 weights is an argument, so that one kernel serves them all.
struct OperandB {
    static constexpr bool ACROSS = false;
    const unsigned char *blocks;
    i64 block_bytes, strip_bytes; // a strip is all the blocks of the same lines
    u32 groups;                   // in a block's line

    OperandB(const plain_arguments &arguments, int /*side*/, i64 batch)
        : blocks(static_cast<const unsigned char *>(arguments.b.data) + batch * arguments.b.stride +
                 PACKED_HEADER_BYTES),
          block_bytes(PACKED_BLOCK_BYTES(arguments.packed_group, IS_INT4)),
          strip_bytes(ceil_div<i64>(arguments.k, PACKED_DEPTH) * block_bytes),
          groups(PACKED_DEPTH / arguments.packed_group)
    {
    }

    Term at(i64 line, i64 k) const
    {
        const unsigned char *block =
            blocks + u64(line) / PACKED_LINES * strip_bytes + u64(k) / PACKED_DEPTH * block_bytes;
        u32 y = u32(line) % PACKED_LINES;
        u32 x = u32(k) % PACKED_DEPTH;
        // A byte has one k of lines g and g + 8.
        u32 lane = y % 8 * 4 + x / 2 % 4;
        u32 word = ((y / 16 * 2 + x / 64) * WARP + lane) * 4 + x / 16 % 4;
        u32 later = y / 8 % 2;
        u32 code = block[4 * word + x % 2 * 2 + x / 8 % 2] >> 4 * later & 15;
        u32 entry = (y / 16 * 8 + y % 8) * groups + x * groups / PACKED_DEPTH;
        u32 entry_offset = PACKED_CODE_BYTES + entry * PACKED_ENTRY_BYTES(IS_INT4);
        Element weight;
        narrow(decode(code, block + entry_offset, later), weight);
        return widen(weight);
    }

    // Exactly. `later` is 1 for the entry's second line.
    static float decode(u32 code, const unsigned char *entry, u32 later)
    {
        if constexpr (IS_INT4) {
            constexpr float offset = DTYPE == DTYPE_F16 ? 1024 : 128;
            const auto *fields = reinterpret_cast<const Element *>(entry) + later;
            return (float(code) + offset - widen(fields[2])) * widen(fields[0]);
        } else {
            // In an f16's place, an e2m1 is too small by the difference of the biases.
            float value = 0x1p14f * widen(f16{u16((code & 8) << 12 | (code & 7) << 9)});
            return value * (DTYPE_B == DTYPE_NVFP4 ? widen(e4m3{entry[later]})
                                                   : __uint_as_float(u32(entry[later]) << 23));
        }
    }
};
#else
using OperandB = StoredOperand<DTYPE_B, B_ACROSS, SCALE_B>;
#endif
