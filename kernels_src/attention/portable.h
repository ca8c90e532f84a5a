/* The arguments and geometry of attention's mma.sync kernels. The host and the kernels both read
 * this file. */
#ifndef KERNELS_ATTENTION_PORTABLE_H
#define KERNELS_ATTENTION_PORTABLE_H

#ifdef __cplusplus
#include "attention/call.h"
#include "attention/walk.h"
#else
#include "kernels_src/attention/call.h"
#include "kernels_src/attention/walk.h"
#endif

/* Rows in shared memory are an odd number of 16 bytes apart, so that any eight meet all banks. */
#define PADDED_ROW_BYTES(columns) (((columns) + 15) / 16 * 32 + 16)
#define PORTABLE_STAGE_BYTES(tile_n, dim, columns)                                                 \
    ((tile_n) * (PADDED_ROW_BYTES(dim) + PADDED_ROW_BYTES(columns)))

/* A share is what some of the keys give one query: its weighted sums, then its peak and total. */
#define SHARE_FLOATS(columns) ((columns) + 4)

enum {
    MERGE_THREADS = 128,
    MERGE_COLUMNS = 16, /* that a warp merges at a time */
};

struct portable_attention {
    struct attention_call call;
    struct attention_walk walk;
    /* For `decode`: the keys are divided among a cluster's `split` blocks, and among `groups` of
     * clusters, whose shares go through the workspace. */
    int split, groups;
    int prefetch; /* steps that a block brings into the L2 before the previous kernel ends */
    float *shares;
};

#endif
