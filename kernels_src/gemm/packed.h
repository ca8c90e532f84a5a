/* Format 1 of packed 4-bit weights, an n x k matrix. Callers store such data, so this never
 * changes. The host and the kernels both read this file.
 *
 * A header (quantise/call.h) is followed by blocks of 64 lines by 128 of k: first all those of
 * lines 0 to 63, and so on. Beyond the matrix, every bit of codes, scales and zero points is 0. A
 * block has its codes, then its scales.
 *
 * Codes are 32-bit words, at [band of 16 lines][half of k][lane][slice of 16 of k], which is
 * [4][2][32][4]. A word is one lane's share of mma.sync's left operand. With g = lane / 4 and
 * q = lane % 4, its nibble i, from the lowest, is that of
 *
 *     line g + 8 * (i % 2)    and    k = 2 * q + 8 * (i / 2 % 2) + i / 4.
 *
 * Scales are at [band][g][group along k], and each entry serves lines g and g + 8, in that order.
 *
 * For int4 it is two scales in A's type, then two zero points, each plus 128 (bf16) or 1024 (f16)
 * in that type. A weight is (code - zero point) * scale.
 *
 * For nvfp4 and mxfp4 it is two bytes: e4m3 with no sign, or e8m0. A code is e2m1. */
#ifndef KERNELS_GEMM_PACKED_H
#define KERNELS_GEMM_PACKED_H

enum {
    PACKED_HEADER_BYTES = 256,
    PACKED_LINES = 64,
    PACKED_DEPTH = 128,
    PACKED_CODE_BYTES = PACKED_LINES * PACKED_DEPTH / 2,
    NVFP4_GROUP = 16,
    MXFP4_GROUP = 32,
};

#define PACKED_ENTRY_BYTES(is_int4) ((is_int4) ? 8 : 2)
/* A multiple of 128. `group` is at most PACKED_DEPTH: a larger one's scale is repeated. */
#define PACKED_BLOCK_BYTES(group, is_int4)                                                         \
    (PACKED_CODE_BYTES + PACKED_LINES / 2 * (PACKED_DEPTH / (group)) * PACKED_ENTRY_BYTES(is_int4))

#endif
