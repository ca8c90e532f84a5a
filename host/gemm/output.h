/* What every family shares on the host: its epilogue, and the groups that may divide k. */
#ifndef HOST_GEMM_OUTPUT_H
#define HOST_GEMM_OUTPUT_H

#include "host/gemm/gemm.h"
#include "jit/launch.h"

/* A reproducible problem is served only by variants that add k's slices one after the other, into
 * one sum. All tensor-core instructions of a type then give the same bits. */
#define IN_ORDER_ONLY "it does not sum in the order of the reproducible mode"

/* The exception: FP8's bits differ between wgmma and mma.sync. So wgmma serves the problems that it
 * can read in place, and mma.sync the others. */
static inline bool gemm_keeps_to_one_instruction(const struct gemm *g)
{
    return g->reproducible && gemm_is_fp8(g->dtype);
}

/* Families that index with 32 bits leave room for tiles that overhang. */
enum { LARGEST_SIZE = INT32_MAX - (1 << 16) };

static inline bool gemm_fits_31_bits(const struct gemm *g)
{
    return g->m <= LARGEST_SIZE && g->n <= LARGEST_SIZE && g->k <= LARGEST_SIZE &&
           g->batch <= LARGEST_SIZE;
}

static inline struct gemm_matrix gemm_matrix_a(const struct gemm_operands *operands)
{
    return (struct gemm_matrix){operands->a, operands->lda, operands->stride_a};
}

static inline struct gemm_matrix gemm_matrix_b(const struct gemm_operands *operands)
{
    return (struct gemm_matrix){operands->b, operands->ldb, operands->stride_b};
}

static inline int gemm_out_bytes(const struct gemm *g)
{
    return gemm_element_bytes(gemm_out_type(g));
}

static inline int gemm_real_bytes(const struct gemm *g)
{
    return g->dtype == GEMM_F64 ? 8 : 4;
}

/* Whether the call may use only some of the SMs. It then launches no more blocks than that. */
static inline bool gemm_is_limited(const struct gemm *g, const struct target *target)
{
    return gemm_sms(g, target) < target->sm_count;
}

static inline const char *gemm_blocks_objection(const struct gemm *g, const struct target *target,
                                                int64_t blocks)
{
    return gemm_is_limited(g, target) && blocks > g->sms ? "it has more blocks than may have SMs"
                                                         : NULL;
}

/* Whether kernels use dependent launch. Under a limit they do not: blocks that started early would
 * hold further SMs. */
static inline bool gemm_starts_early(const struct gemm *g, const struct target *target)
{
    return target->capability >= FIRST_WITH_DEPENDENT_LAUNCH && !gemm_is_limited(g, target);
}

/* For a kernel whose blocks take any number of tasks in turn. */
static inline unsigned gemm_blocks_for(const struct gemm *g, const struct target *target,
                                       int64_t tasks)
{
    int64_t most = gemm_is_limited(g, target) ? g->sms : INT32_MAX;
    return (unsigned)(tasks < most ? tasks : most);
}

/* Adds the parameters of kernels_src/gemm/epilogue.cuh, DTYPE among them. */
void gemm_define_epilogue(const struct gemm *gemm, struct recipe *recipe);

/* That file's arguments. */
struct gemm_output gemm_output_of(const struct gemm *gemm, const struct gemm_operands *operands);

/* The same in place. What the problem's kernels do not read is left as it is. */
void gemm_fill_output(const struct gemm *gemm, const struct gemm_operands *operands,
                      struct gemm_output *output);

/* These three do nothing for one group. The second adds to the plan's workspace. */
const char *partials_objection(const struct gemm *gemm, const struct target *target, int64_t tiles,
                               int groups);
status partials_prepare(struct plan *plan, const struct binary *binary, int groups,
                        struct launch *combine);
status partials_combine(const struct gemm *gemm, const struct launch *combine,
                        const struct gemm_output *output, const void *partials, int groups,
                        CUstream stream);

#endif
