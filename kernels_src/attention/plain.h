/* The plain family's arguments and geometry. The host and the kernel both read this file. */
#ifndef KERNELS_ATTENTION_PLAIN_H
#define KERNELS_ATTENTION_PLAIN_H

#ifdef __cplusplus
#include "attention/call.h"
#else
#include "kernels_src/attention/call.h"
#endif

/* Each warp has two rows of floats in shared memory: its query and its sums. */
enum { ROW_WARPS = 4, ROW_THREADS = 32 * ROW_WARPS, ROW_SHARED_PER_COLUMN = 2 * 4 * ROW_WARPS };

struct attention_plain_arguments {
    struct attention_call call; /* always with a causal mask and a window, which may hide nothing */
    int dim, page_rows, mask_is_f32;
};

#endif
