/* The host's side of kernels_src/gemm/walk.cuh. */
#ifndef HOST_GEMM_WALK_H
#define HOST_GEMM_WALK_H

#include <stdbool.h>
#include <stdint.h>

#include "kernels_src/gemm/walk.h"

struct divisor divisor_of(int64_t value);

/* Over `rows` x `columns` units, in bands that are `width` rows or columns wide. */
struct walk walk_of(int64_t rows, int64_t columns, bool band_is_rows, int64_t width);

static inline struct parts parts_of(int64_t steps, int count)
{
    return (struct parts){(int)(steps / count), (int)(steps % count)};
}

#endif
