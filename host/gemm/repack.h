/* The host's side of kernels_src/gemm/repack.cuh. */
#ifndef HOST_GEMM_REPACK_H
#define HOST_GEMM_REPACK_H

#include "host/gemm/output.h"
#include "kernels_src/gemm/repack.h"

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

/* Nothing done to A, or to B. */
static inline struct repack repack_of(const struct gemm *g, bool is_b)
{
    return (struct repack){
        .source = is_b ? gemm_extent_b(g) : gemm_extent_a(g),
        .copies = gemm_copies(g, is_b ? GEMM_BROADCAST_B : GEMM_BROADCAST_A),
        .element_bytes = gemm_element_bytes(g->dtype),
    };
}

const char *repack_objection(const struct repack *left, const struct repack *right);
void repack_define(const struct repack *left, const struct repack *right, struct recipe *recipe);

struct repack_plan {
    struct launch launch;
    struct repack_arguments arguments;
    size_t left_bytes, right_bytes;
};

/* Adds to the plan's workspace. */
status repack_prepare(struct plan *plan, const struct binary *binary, const struct repack *left,
                      const struct repack *right, struct repack_plan *prepared);

/* Queues the kernel, if there is anything to do. The operands become those that the next kernel
 * reads, and `workspace` moves past them. */
status repack_launch(const struct repack_plan *prepared, struct gemm_matrix *left,
                     struct gemm_matrix *right, CUdeviceptr *workspace, CUstream stream);

#endif
