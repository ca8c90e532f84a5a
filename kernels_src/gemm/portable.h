/* The arguments and geometry of the cp.async families, mma and simt. The host and the kernels both
 * read this file. */
#ifndef KERNELS_GEMM_PORTABLE_H
#define KERNELS_GEMM_PORTABLE_H

#ifdef __cplusplus
#include "gemm/output.h"
#include "gemm/walk.h"
#else
#include "kernels_src/gemm/output.h"
#include "kernels_src/gemm/walk.h"
#endif

enum { PIECE = 16 }; /* bytes in the widest copy */

/* One operand's part of a stage. In the mma family its rows lie as in memory, with one more piece
 * each if they are not aligned. In the simt family they run across k, padded if they were turned.
 */
#define MMA_OPERAND_BYTES(extent, tile_k, element_bytes, across, aligned)                          \
    ((extent) * (tile_k) * (element_bytes) +                                                       \
     ((aligned) ? 0 : PIECE * ((across) ? (tile_k) : (extent))))
#define SIMT_PITCH(extent, across) ((extent) + ((across) ? 0 : 4))
#define SIMT_OPERAND_BYTES(extent, tile_k, across) (4 * SIMT_PITCH(extent, across) * (tile_k))

/* Sums leave through the stages' memory, in passes of this many rows if that has no room for all.
 */
#define PORTABLE_SUMS_PITCH(tile_n) ((tile_n) + 8)
#define PORTABLE_SUMS_BYTES(rows, tile_n, warps_k, real_bytes)                                     \
    ((warps_k) * (rows)*PORTABLE_SUMS_PITCH(tile_n) * (real_bytes))

struct portable_arguments {
    struct gemm_matrix a, b;
    int k;
    struct parts groups;
    unsigned tiles; /* of the whole batch */
    struct walk walk;
    int trigger;
    void *partials; /* NULL unless there are groups */
    struct gemm_output output;
};

#endif
