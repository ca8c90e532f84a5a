// Hopper's warpgroup product for f16, bf16, tf32, FP8 and INT8. Only 16-bit operands in shared
// memory may have rows that run across k.
//
// In a 64 x N product, sum i of a thread is at row 16 * warp + lane / 4 + 8 * (i / 2 % 2) and
// column 8 * (i / 4) + 2 * (lane % 4) + i % 2.
#pragma once

#include "device/element.cuh"

constexpr int WGMMA_M = 64;
constexpr int WGMMA_K = 32 / ELEMENT_BYTES;
constexpr int WGMMA_WIDEST = 256;

// Describes a tile of swizzled 128-byte rows. `slab_bytes` is the step to the next 64 rows or
// columns of the product, and matters only when the rows in memory run across k.
inline u64 wgmma_descriptor(u32 address, u32 slab_bytes)
{
    constexpr u64 eight_rows = 8 * 128 >> 4;
    constexpr u64 swizzle_128 = 1;
    constexpr u32 address_bits = 0x3ffff;
    return ((address & address_bits) >> 4 | slab_bytes >> 4 << 16) | eight_rows << 32 |
           swizzle_128 << 62;
}

// The descriptor of what lies this many bytes further on.
inline u64 wgmma_advance(u64 descriptor, u32 bytes)
{
    return descriptor >> 32 << 32 | (u32(descriptor) + (bytes >> 4));
}

inline void wgmma_begin()
{
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

inline void wgmma_commit()
{
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

// Waits until all but the newest PENDING commits are done.
template <int PENDING>
inline void wgmma_wait()
{
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

// Keeps the compiler from moving uses of the sums above a wait.
template <int COUNT>
inline void wgmma_pin(Sum (&sums)[COUNT])
{
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        asm volatile("" : SUM_OPERAND(sums[i])::"memory");
}

// Keeps it from moving the making of a fragment below wgmma_begin.
inline void wgmma_pin(uint4 &held)
{
    asm volatile("" : "+r"(held.x), "+r"(held.y), "+r"(held.z), "+r"(held.w)::"memory");
}

// Keeps it from making all of a descriptor's advances before a loop, each in registers of its own.
inline void wgmma_pin(u64 &descriptor)
{
    asm volatile("" : "+l"(descriptor));
}

// The instruction names each of its N / 2 registers. These lists give, for each four after the
// first, the index of the sum and the numbers of the asm operands.
#define WGMMA_SUMS_8(f)
#define WGMMA_SUMS_16(f) WGMMA_SUMS_8(f) f(4, 11, 12, 13, 14)
#define WGMMA_SUMS_24(f) WGMMA_SUMS_16(f) f(8, 15, 16, 17, 18)
#define WGMMA_SUMS_32(f) WGMMA_SUMS_24(f) f(12, 19, 20, 21, 22)
#define WGMMA_SUMS_40(f) WGMMA_SUMS_32(f) f(16, 23, 24, 25, 26)
#define WGMMA_SUMS_48(f) WGMMA_SUMS_40(f) f(20, 27, 28, 29, 30)
#define WGMMA_SUMS_56(f) WGMMA_SUMS_48(f) f(24, 31, 32, 33, 34)
#define WGMMA_SUMS_64(f) WGMMA_SUMS_56(f) f(28, 35, 36, 37, 38)
#define WGMMA_SUMS_72(f) WGMMA_SUMS_64(f) f(32, 39, 40, 41, 42)
#define WGMMA_SUMS_80(f) WGMMA_SUMS_72(f) f(36, 43, 44, 45, 46)
#define WGMMA_SUMS_88(f) WGMMA_SUMS_80(f) f(40, 47, 48, 49, 50)
#define WGMMA_SUMS_96(f) WGMMA_SUMS_88(f) f(44, 51, 52, 53, 54)
#define WGMMA_SUMS_104(f) WGMMA_SUMS_96(f) f(48, 55, 56, 57, 58)
#define WGMMA_SUMS_112(f) WGMMA_SUMS_104(f) f(52, 59, 60, 61, 62)
#define WGMMA_SUMS_120(f) WGMMA_SUMS_112(f) f(56, 63, 64, 65, 66)
#define WGMMA_SUMS_128(f) WGMMA_SUMS_120(f) f(60, 67, 68, 69, 70)
#define WGMMA_SUMS_136(f) WGMMA_SUMS_128(f) f(64, 71, 72, 73, 74)
#define WGMMA_SUMS_144(f) WGMMA_SUMS_136(f) f(68, 75, 76, 77, 78)
#define WGMMA_SUMS_152(f) WGMMA_SUMS_144(f) f(72, 79, 80, 81, 82)
#define WGMMA_SUMS_160(f) WGMMA_SUMS_152(f) f(76, 83, 84, 85, 86)
#define WGMMA_SUMS_168(f) WGMMA_SUMS_160(f) f(80, 87, 88, 89, 90)
#define WGMMA_SUMS_176(f) WGMMA_SUMS_168(f) f(84, 91, 92, 93, 94)
#define WGMMA_SUMS_184(f) WGMMA_SUMS_176(f) f(88, 95, 96, 97, 98)
#define WGMMA_SUMS_192(f) WGMMA_SUMS_184(f) f(92, 99, 100, 101, 102)
#define WGMMA_SUMS_200(f) WGMMA_SUMS_192(f) f(96, 103, 104, 105, 106)
#define WGMMA_SUMS_208(f) WGMMA_SUMS_200(f) f(100, 107, 108, 109, 110)
#define WGMMA_SUMS_216(f) WGMMA_SUMS_208(f) f(104, 111, 112, 113, 114)
#define WGMMA_SUMS_224(f) WGMMA_SUMS_216(f) f(108, 115, 116, 117, 118)
#define WGMMA_SUMS_232(f) WGMMA_SUMS_224(f) f(112, 119, 120, 121, 122)
#define WGMMA_SUMS_240(f) WGMMA_SUMS_232(f) f(116, 123, 124, 125, 126)
#define WGMMA_SUMS_248(f) WGMMA_SUMS_240(f) f(120, 127, 128, 129, 130)
#define WGMMA_SUMS_256(f) WGMMA_SUMS_248(f) f(124, 131, 132, 133, 134)

#define WGMMA_NAMES(i, a, b, c, d) ", %" #a ", %" #b ", %" #c ", %" #d
#define WGMMA_OPERANDS(i, a, b, c, d)                                                              \
    , SUM_OPERAND(sums[i]), SUM_OPERAND(sums[(i) + 1]), SUM_OPERAND(sums[(i) + 2]),                \
        SUM_OPERAND(sums[(i) + 3])

#if DTYPE == DTYPE_F16 || DTYPE == DTYPE_BF16
#define WGMMA_DEPTH "k16"
#define WGMMA_TRANSPOSE(across) ", " #across
#else
#define WGMMA_TRANSPOSE(across) ""
#if IS_FP8 || DTYPE == DTYPE_I8
#define WGMMA_DEPTH "k32"
#else
#define WGMMA_DEPTH "k8"
#endif
#endif

#if DTYPE == DTYPE_I8
#define WGMMA_SIGNS ""
#else
#define WGMMA_SIGNS ", 1, 1"
#endif

// With SWAP, the left operand has B's type.
#if defined(SWAP) && SWAP
#define WGMMA_TYPES "." PTX_SUM "." PTX_TYPE_B "." PTX_TYPE
#else
#define WGMMA_TYPES "." PTX_SUM "." PTX_TYPE "." PTX_TYPE_B
#endif

// The inputs are listed as outputs, so that their numbers do not depend on N. Both forms of A have
// their places among them.
// clang-format off
#define WGMMA_TEXT(n, a, transposes)                                                               \
    "{ .reg .pred add; setp.ne.u32 add, %1, 0;\n"                                                  \
    "wgmma.mma_async.sync.aligned.m64n" #n WGMMA_DEPTH WGMMA_TYPES                                 \
    " {%7, %8, %9, %10" WGMMA_SUMS_##n(WGMMA_NAMES) "}, " a ", %0, add" WGMMA_SIGNS transposes "; }"
#define WGMMA_FORM(n, a_text, transposes)                                                          \
    asm volatile(WGMMA_TEXT(n, a_text, transposes)                                                 \
                 : "+l"(b), "+r"(add), "+l"(described), "+r"(held.x), "+r"(held.y), "+r"(held.z),  \
                   "+r"(held.w) WGMMA_OPERANDS(0, , , , ) WGMMA_SUMS_##n(WGMMA_OPERANDS))
// clang-format on

// Defines name(sums, a, b, add): sums (64 x n) = a times b, plus sums if `add`. The last two
// arguments are 1 for an operand whose rows in memory run across k. All must expand to literals.
#define WGMMA_DEFINE(name, n, a_across, b_across)                                                  \
    inline void name(Sum *sums, u64 described, u64 b, u32 add)                                     \
    {                                                                                              \
        uint4 held = {};                                                                           \
        WGMMA_FORM(n, "%2", WGMMA_TRANSPOSE(a_across) WGMMA_TRANSPOSE(b_across));                  \
    }

// The same with A in registers as device/mma.cuh lays it out.
#define WGMMA_DEFINE_HELD(name, n, b_across)                                                       \
    inline void name(Sum *sums, uint4 held, u64 b, u32 add)                                        \
    {                                                                                              \
        u64 described = 0;                                                                         \
        WGMMA_FORM(n, "{%3, %4, %5, %6}", WGMMA_TRANSPOSE(b_across));                              \
    }
