/* The arguments and geometry of attention's wgmma kernel. The host and the kernel both read this
 * file. */
#ifndef KERNELS_ATTENTION_HOPPER_H
#define KERNELS_ATTENTION_HOPPER_H

#ifdef __cplusplus
#include "attention/call.h"
#include "attention/walk.h"
#include "device/tensor_map.h"
#else
#include "kernels_src/attention/call.h"
#include "kernels_src/attention/walk.h"
#include "kernels_src/device/tensor_map.h"
#endif

enum {
    HEAD_SLAB = 64,             /* the elements in a swizzled row of shared memory */
    HOPPER_HEADER_BYTES = 1024, /* barriers and notes; the tiles follow */
    HOPPER_DEEPEST_RING = 4,
};

#define HEAD_TILE_BYTES(rows, columns) (((columns) + HEAD_SLAB - 1) / HEAD_SLAB * (rows)*128)
/* A thread's scores, weights, sums, and the columns of Q that it holds. */
#define HOPPER_TILE_REGISTERS(tile_n, columns, held)                                               \
    ((tile_n)*3 / 4 + (columns) / 2 + ((held) + 15) / 16 * 4)
/* A warpgroup for each 64 queries, and one that loads. */
#define HOPPER_BLOCK_THREADS(tile_m) (2 * (tile_m) + 128)

/* A map's sides are columns, rows, heads and sequences. But where only the kernel knows how many
 * rows are valid, it has the rows of one box, and its last two sides are the low and high digits of
 * any offset. The kernel then puts the map's edge where the valid rows end, and TMA fills in zeros
 * beyond it. Offsets wrap around, because TMA faults at an edge unless the map starts in memory. */
enum { OFFSET_LOW_SHIFT = 4, OFFSET_HIGH_SHIFT = 35 };

struct hopper_attention {
    struct tensor_map q, k, v;
    struct attention_call call;
    struct attention_walk walk;
};

#endif
