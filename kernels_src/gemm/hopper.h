/* The arguments and geometry of the wgmma families. The host and the kernels both read this
 * file.
 *
 * The kernels multiply a "left" operand, which gives the product its rows, by a "right" one. Those
 * are A and B or, swapped, B and A: the product is then C's transpose. */
#ifndef KERNELS_GEMM_HOPPER_H
#define KERNELS_GEMM_HOPPER_H

#ifdef __cplusplus
#include "gemm/output.h"
#else
#include "kernels_src/gemm/output.h"
#endif

enum {
    SLAB_WIDTH = 64, /* elements in a swizzled row of shared memory */
    SLAB_ROW_BYTES = 128,
    LONGEST_BOX = 256,           /* of a TMA copy, in rows */
    HOPPER_BARRIER_BYTES = 1024, /* shared memory starts with the barriers; the ring follows */
    HOPPER_MOST_STAGES = 32,
    /* At the end of a row a TMA store can write the rest of a 16-byte vector, which is not ours. */
    STORE_VECTOR = 8,
    LARGEST_CLUSTER = 8,
    PIECE_FLAG_BYTES = 128,
    FRAGMENT_BYTES = 16 * 8 * 4,
    CHUNK = 64, /* the persistent family stores C in squares of this side */
    CHUNK_BYTES = CHUNK * SLAB_ROW_BYTES,
    COMBINE_QUADS = 32, /* a block of the split family's second kernel sums this many quads, */
    COMBINE_WARPS = 8,  /* and its warps take the groups in turn */
};

/* A stage holds each operand as slabs of 128-byte rows. If the rows in memory run along k, a slab
 * is 64 of k for the whole extent; if they run across k, it is 64 of the extent for all of k. */
#define OPERAND_SLABS(extent, tile_k, across)                                                      \
    ((((across) ? (extent) : (tile_k)) + SLAB_WIDTH - 1) / SLAB_WIDTH)
#define OPERAND_SLAB_ROWS(extent, tile_k, across) ((across) ? (tile_k) : (extent))
#define OPERAND_BYTES(extent, tile_k, across)                                                      \
    (OPERAND_SLABS(extent, tile_k, across) * OPERAND_SLAB_ROWS(extent, tile_k, across) *           \
     SLAB_ROW_BYTES)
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

struct __attribute__((aligned(128))) tensor_map {
    unsigned long long opaque[16];
};

/* For n below 2^31, n / value is ((n * magic >> 32) + n) >> shift. A true division takes a few
 * hundred cycles, which a short kernel would feel. */
struct divisor {
    unsigned value, magic, shift;
};

/* The order of a cluster's tiles, or "units". They are walked in bands: across the band first and
 * then along it, with every other band backwards, so that blocks at work together share operands
 * in the L2. */
struct hopper_walk {
    int band_is_rows; /* a band is some rows of units; otherwise some columns */
    int along;        /* a band's length in units */
    int whole_bands;  /* a narrower one may follow */
    struct divisor band_units, width, last_width;
};

/* All that the producer needs before its first copy. A miss in the constant cache takes hundreds
 * of cycles, so this is one line of it. */
struct hopper_loads {
    int steps;        /* of tile_k, in each part of k */
    int longer_parts; /* this many take one more */
    int split;        /* parts of k within a cluster */
    int stages;
    int stage_bytes; /* that land in a block: fewer than a stage holds, if the matrix is smaller */
    int cluster_m_log2, cluster_n_log2;
    unsigned first_row_ranks;            /* the blocks that share the left operand with rank 0 */
    int left_part_rows, right_part_rows; /* of each box, for each block that shares it */
    int left_read_once, right_read_once;
    int trigger;
    int prefetch_steps; /* brought into the L2 while the previous kernel runs */
    int units_m, units_n;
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
    struct tensor_map old_c;     /* set if C is read */
    struct tensor_map c_vectors; /* C up to its last whole vector */
    struct hopper_loads loads;
    struct hopper_walk walk;
    struct stream_schedule schedule;
    void *c;
    long long ldc;
    int c_written_once; /* it should leave the L2 first */
    int m, n;
    float alpha, beta;
    int buffers; /* of one chunk for each consumer, after the ring; 0 if each block has one tile */
    int zigzag_wave; /* k runs backwards in every other wave of this many units; 0 for never */
};

struct split_arguments {
    struct tensor_map left, right;
    struct hopper_loads loads;
    struct hopper_walk walk;
    struct gemm_output output;
    float *partials; /* [group][row][quad], when there are groups; otherwise NULL */
};

struct skinny_arguments {
    struct tensor_map left, right;
    struct hopper_loads loads;
    struct gemm_output output;
};

struct combine_arguments {
    struct gemm_output output;
    const float *partials;
    int groups;
};

#endif
