/* How a launch divides an operator's work. The host and the kernels both read this file. */
#ifndef KERNELS_OPERATOR_GRID_H
#define KERNELS_OPERATOR_GRID_H

#ifdef __cplusplus
#include "operator/call.h"
#else
#include "kernels_src/operator/call.h"
#endif

enum { OPERATOR_THREADS = 256 }; /* of a block, unless a team of more than a warp has a row */

/* Rows that groups of blocks share take two launches: the second and third of these stages for a
 * reduction (operator/groups.cuh), and otherwise the last two (operator/crews.cuh). */
enum { STAGE_WHOLE, STAGE_SUMMARISE, STAGE_REDUCE, STAGE_WIPE, STAGE_CREWS };
enum { SUMMARY_BYTES = 16 };

enum { MOST_SPLIT = 8 }; /* blocks of a cluster that share a row */

/* Rows that are a multiple of this apart have the same lead, whatever their pitch. */
enum { LEAD_PERIOD = 8 };

/* The side whose rows a transpose's tile holds whole, and so moves as one stretch of memory. */
#define WHOLE_NEITHER 0
#define WHOLE_X 1
#define WHOLE_Y 2

/* What may have a place in shared memory. */
enum { SHARED_X, SHARED_Y, SHARED_SUM, SHARED_INPUTS };

/* A line is a row of any matrix of the batch. */
struct operator_grid {
    long long lines;
    long long line_items;          /* elements: what threads take from a line, one by one */
    unsigned long long line_share; /* elements: (2^64 - 1) / line_items */
    void *workspace; /* rows: room for a summary of each part of each line, and for one more */
    int team;        /* rows: the threads of a block that share a line */
    int parts;       /* rows: the blocks that share one */
    int passes;      /* rows: how often each of those fills its registers */
    int rounds;      /* rows: the lines that a team takes, one after another */
    int stage, prefetches;
    int shared_offsets[SHARED_INPUTS + OPERATOR_SLOTS]; /* rows: in bytes */
    unsigned tiles_down, tiles_across, band;
};

struct operator_arguments {
    struct operator_grid grid;
    struct operator_call call;
};

#endif
