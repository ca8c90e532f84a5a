/* The arguments and geometry of the wgmma families. The host and the kernels both read this
 * file.
 *
 * The kernels multiply a "left" operand, which gives the product its rows, by a "right" one. Those
 * are A and B or, swapped, B and A: the product is then C's transpose. */
#ifndef KERNELS_GEMM_HOPPER_H
#define KERNELS_GEMM_HOPPER_H

#ifdef __cplusplus
#include "device/tensor_map.h"
#include "gemm/output.h"
#include "gemm/packed.h"
#include "gemm/walk.h"
#else
#include "kernels_src/device/tensor_map.h"
#include "kernels_src/gemm/output.h"
#include "kernels_src/gemm/packed.h"
#include "kernels_src/gemm/walk.h"
#endif

enum {
    SLAB_ROW_BYTES = 128,        /* a swizzled row of shared memory */
    LONGEST_BOX = 256,           /* of a TMA copy, in rows */
    HOPPER_BARRIER_BYTES = 1024, /* shared memory starts with the barriers; the ring follows */
    HOPPER_MOST_STAGES = 32,
    /* At the end of a row a TMA store can write the rest of a 16-byte vector, which is not ours. */
    STORE_VECTOR = 8,
    LARGEST_CLUSTER = 8,
    PIECE_FLAG_BYTES = 128,
    FRAGMENT_BYTES = 16 * 8 * 4,
    CHUNK = 64, /* the persistent family stores a 16-bit D in squares of this side */
    CHUNK_BYTES = CHUNK * SLAB_ROW_BYTES,
};

/* How the persistent family stores D: in chunks by TMA, in chunks by threads, or from fragments. */
#define STORE_TMA 0
#define STORE_ROWS 1
#define STORE_FRAGMENTS 2

/* A stage holds each operand as slabs of 128-byte rows, which have `width` elements. If the rows in
 * memory run along k, a slab is that much of k for the whole extent; if they run across k, it is
 * that much of the extent for all of k. */
#define OPERAND_SLABS(extent, tile_k, across, width)                                               \
    ((((across) ? (extent) : (tile_k)) + (width)-1) / (width))
#define OPERAND_SLAB_ROWS(extent, tile_k, across) ((across) ? (tile_k) : (extent))
#define OPERAND_BYTES(extent, tile_k, across, width)                                               \
    (OPERAND_SLABS(extent, tile_k, across, width) * OPERAND_SLAB_ROWS(extent, tile_k, across) *    \
     SLAB_ROW_BYTES)
/* To TMA, packed weights are rows of 128 bytes. A slab has a step's rows of a strip of 64 lines. */
#define PACKED_STEP_ROWS(tile_k, block_bytes)                                                      \
    ((tile_k) / PACKED_DEPTH * (block_bytes) / SLAB_ROW_BYTES)
#define PACKED_SLAB_ROWS(step_rows) (((step_rows) + 7) / 8 * 8)
/* Scales for blocks have a ring of their own, after the barriers. A step's slot has one for each
 * grain of the left lines, then of the right ones. A grain never straddles a block. The pitch
 * spreads a batch's slots over the banks. */
enum { SCALE_BATCH = 8 }; /* steps that are fetched together */
#define SCALE_GRAIN(extent, form)                                                                  \
    ((form) == SCALE_1X128 ? 1 : (extent) % SCALE_BLOCK == 0 ? SCALE_BLOCK : (extent) & -(extent))
#define SCALE_ENTRIES(extent, form) (((extent) / SCALE_GRAIN(extent, form) + 15) / 16 * 16)
#define SCALE_SLOTS(entries) ((entries) > 96 ? 16 : 32)
#define SCALE_PITCH(entries) (4 * (((entries) + 31) / 32 * 32 + 4))
#define SCALE_RING_BYTES(entries)                                                                  \
    ((SCALE_SLOTS(entries) * SCALE_PITCH(entries) + 1023) / 1024 * 1024)
/* Each slab comes in this many boxes, and blocks that share it each fetch a part of every box. */
#define SLAB_BOXES(slab_rows) ((slab_rows) > LONGEST_BOX ? 2 : 1)

/* Consumer warpgroups divide a tile's rows into bands or, in ping-pong, two take tiles in turn. */
#define HOPPER_BANDS(tile_m, pingpong) ((pingpong) ? 1 : (tile_m) == 256 ? 2 : (tile_m) / 64)
#define HOPPER_CONSUMERS(tile_m, pingpong) ((pingpong) ? 2 : HOPPER_BANDS(tile_m, 0))
#define HOPPER_SUMS(tile_m, tile_n, pingpong)                                                      \
    ((tile_m) * (tile_n) / 128 / HOPPER_BANDS(tile_m, pingpong))
/* Consumers with many sums take the producer's registers, and for that it must be a warpgroup. */
#define HOPPER_TRADES_REGISTERS(tile_m, tile_n, pingpong)                                          \
    (HOPPER_CONSUMERS(tile_m, pingpong) > 1 && HOPPER_SUMS(tile_m, tile_n, pingpong) > 48)
#define HOPPER_THREADS(tile_m, tile_n, pingpong)                                                   \
    (128 * HOPPER_CONSUMERS(tile_m, pingpong) +                                                    \
     (HOPPER_TRADES_REGISTERS(tile_m, tile_n, pingpong) ? 128 : 32))
#define HOPPER_CHUNKS(tile_m, tile_n) ((tile_m) / CHUNK * (((tile_n) + CHUNK - 1) / CHUNK))

#define PIECE_BYTES(tile_m, tile_n) (PIECE_FLAG_BYTES + 4 * (tile_m) * (tile_n))

/* The skinny family's inbox follows the ring. */
#define SKINNY_FRAGMENTS(tile_m, tile_n) ((tile_m) / 16 * ((tile_n) / 8))
#define SKINNY_INBOX_BYTES(tile_m, tile_n, split)                                                  \
    ((split) > 1                                                                                   \
         ? (SKINNY_FRAGMENTS(tile_m, tile_n) + (split)-1) / (split) * (split)*FRAGMENT_BYTES       \
         : 0)

/* All that the producer needs before its first copy. A miss in the constant cache takes hundreds
 * of cycles, so but for batches this is one line of it. */
struct hopper_loads {
    struct parts parts; /* in steps of tile_k */
    int split;          /* parts of k within a cluster */
    int stages;
    int stage_bytes; /* that land in a block: fewer than a stage holds, if the matrix is smaller */
    int cluster_m_log2, cluster_n_log2;
    unsigned first_row_ranks;            /* the blocks that share the left operand with rank 0 */
    int left_part_rows, right_part_rows; /* of each box, for each block that shares it */
    int left_read_once, right_read_once;
    int trigger;
    int prefetch_steps; /* brought into the L2 while the previous kernel runs */
    int units_m, units_n;
    int left_batch_mask, right_batch_mask; /* 0 for an operand that the batch shares */
    int left_strip_rows;                   /* of packed weights, for all of k */
};

/* See gemm/stream_k.cuh. With no pieces, every unit is whole. */
struct stream_schedule {
    void *workspace; /* PIECE_BYTES for each block of each piece */
    unsigned whole_units, helpers, pieces;
    struct divisor shared_units;
    int owner_steps, piece_steps;
};

struct persistent_arguments {
    struct tensor_map left, right;
    struct tensor_map d_vectors; /* D up to its last whole vector, if TMA stores it */
    struct hopper_loads loads;
    struct walk walk;
    struct stream_schedule schedule;
    int staged_batch_mask;
    int d_written_once; /* it should leave the L2 first */
    int buffers; /* of one chunk for each consumer, after the ring; 0 if each block has one tile */
    int zigzag_wave; /* k runs backwards in every other wave of this many units; 0 for never */
    struct gemm_output output;
#if HAS_WHOLE_OUTPUT
    struct tensor_map staged; /* C or the residual, if one comes through the ring */
#endif
};

struct split_arguments {
    struct tensor_map left, right;
    struct hopper_loads loads;
    struct walk walk;
    void *partials; /* NULL unless there are groups */
    struct gemm_output output;
};

/* Of the families `skinny` and `grouped`. */
struct hopper_arguments {
    struct tensor_map left, right;
    struct hopper_loads loads;
    struct gemm_output output;
};

#endif
