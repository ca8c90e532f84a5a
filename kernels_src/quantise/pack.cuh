// Plain 4-bit codes and scales to gemm/packed.h's. A block of threads makes one packed block: each
// thread four words of codes, and then at most one entry of scales.
#pragma once

#include "gemm/packed.h"
#include "quantise/matrix.cuh"

constexpr bool IS_INT4 = FORMAT == DTYPE_INT4;
constexpr int ENTRY_DEPTH = FIXED_GROUP ? FIXED_GROUP : PACKED_DEPTH;
constexpr int BAND_LINES = 16;
constexpr int PAIRED = BAND_LINES / 2; // from a line to the other of its words and entries
constexpr int HALF_DEPTH = PACKED_DEPTH / 2;
constexpr int SLICE = 16;
static_assert(QUANTISE_THREADS * sizeof(uint4) == PACKED_CODE_BYTES);

// A lane's two bytes from one line of a slice, where its word has them: the low nibbles in nibbles
// 0 and 2, and the high ones in 4 and 6.
inline u32 share_of_slice(const quantise_call &call, i64 line, i64 first, u32 q)
{
    Place place = Place::at<SLICE>(call, line, first);
    Fields<SLICE, CODE_BITS> codes;
    codes.load(place.codes(call), place.count);
    u32 bytes = __byte_perm(codes.word(0), codes.word(1), q | (4 + q) << 4);
    return (bytes & 0x0f0f) | (bytes & 0xf0f0) << 12;
}

inline uint4 make_words(const quantise_call &call, i64 first_line, i64 first_k)
{
    u32 lane = threadIdx.x % WARP;
    u32 warp = threadIdx.x / WARP;
    i64 line = first_line + warp / 2 * BAND_LINES + lane / 4;
    u32 words[HALF_DEPTH / SLICE];
#pragma unroll
    for (int slice = 0; slice < HALF_DEPTH / SLICE; slice++) {
        i64 k = first_k + warp % 2 * HALF_DEPTH + slice * SLICE;
        words[slice] = share_of_slice(call, line, k, lane % 4) |
                       share_of_slice(call, line + PAIRED, k, lane % 4) << 4;
    }
    return {words[0], words[1], words[2], words[3]};
}

// One line's scale, and its zero point, as an entry holds them.
inline uint2 share_of_entry(const quantise_call &call, i64 line, i64 k)
{
    Place place = Place::at<1>(call, line, k);
    if (place.count == 0)
        return {};
    i64 index = place.scale(call);
    if (!IS_INT4) {
        u32 byte = static_cast<const unsigned char *>(call.scales.data)[index];
        return {FORMAT == DTYPE_NVFP4 ? byte & FP8_NAN : byte};
    }
    constexpr u32 base = SCALE_DTYPE == DTYPE_F16 ? 0x6400 : 0x4300; // its last place is 1
    return {static_cast<const u16 *>(call.scales.data)[index],
            base + (ZERO_POINTS ? call.zero_points[index] & HIGHEST_NIBBLE : USUAL_ZERO_POINT)};
}

inline void store_entry(const quantise_call &call, i64 first_line, i64 first_k, void *entries)
{
    constexpr int along = PACKED_DEPTH / ENTRY_DEPTH;
    u32 pair = threadIdx.x / along;
    if (pair >= PACKED_LINES / 2)
        return;
    i64 line = first_line + pair / PAIRED * BAND_LINES + pair % PAIRED;
    i64 k = first_k + threadIdx.x % along * ENTRY_DEPTH;
    uint2 first = share_of_entry(call, line, k);
    uint2 second = share_of_entry(call, line + PAIRED, k);
    if (IS_INT4)
        static_cast<uint2 *>(entries)[threadIdx.x] = {first.x | second.x << 16,
                                                      first.y | second.y << 16};
    else
        static_cast<u16 *>(entries)[threadIdx.x] = u16(first.x | second.x << 8);
}

extern "C" __global__ void __launch_bounds__(QUANTISE_THREADS)
    convert(const __grid_constant__ quantise_arguments arguments)
{
    const quantise_call &call = arguments.call;
    if (!begin(call))
        return;
    char *matrix = static_cast<char *>(call.packed.data) + offset_in(call.packed, 0, 0);
    static_assert(QUANTISE_THREADS == PACKED_HEADER_BYTES);
    if (blockIdx.x == 0)
        matrix[threadIdx.x] = threadIdx.x < sizeof call.header
                                  ? reinterpret_cast<const char *>(&call.header)[threadIdx.x]
                                  : '\0';

    u32 across = u32(ceil_div<i64>(call.columns, PACKED_DEPTH));
    i64 first_line = i64(blockIdx.x / across) * PACKED_LINES;
    i64 first_k = i64(blockIdx.x % across) * PACKED_DEPTH;
    char *block =
        matrix + PACKED_HEADER_BYTES + i64(blockIdx.x) * PACKED_BLOCK_BYTES(ENTRY_DEPTH, IS_INT4);
    reinterpret_cast<uint4 *>(block)[threadIdx.x] = make_words(call, first_line, first_k);
    store_entry(call, first_line, first_k, block + PACKED_CODE_BYTES);
}
