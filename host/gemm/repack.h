/* The host's side of kernels_src/gemm/repack.cuh. */
#ifndef HOST_GEMM_REPACK_H
#define HOST_GEMM_REPACK_H

#include "host/gemm/gemm.h"
#include "kernels_src/gemm/repack.h"

enum { LARGEST_REPACK = 512 << 20 }; /* bytes, of both operands together */

/* An operand as the caller has it, and what is done to it. */
struct repack {
    int how; /* REPACK_COPY and so on; 0 for nothing */
    struct extent source;
    int64_t copies; /* different matrices in the batch */
    int element_bytes;
};

/* One matrix as the next kernel finds it. */
struct extent repack_extent(const struct repack *repack);

/* Of workspace: a multiple of 128. It may be more than an integer holds. */
double repack_bytes(const struct repack *repack);

/* All but the source and the address of the copy. */
struct repack_operand repack_operand_of(const struct repack *repack);

#endif
