/* What a plan would hand its kernels, so that a test can tell that it runs what it means to. These
 * go through the whole launch, workspace included, but keep the kernels from the GPU. */
#ifndef TESTS_GPU_FAMILIES_SPY_H
#define TESTS_GPU_FAMILIES_SPY_H

#include "forced.h"
#include "kernels_src/gemm/hopper.h"

/* For a plan of the persistent family. */
struct stream_schedule spy_schedule(const struct plan *plan, const struct gemm_operands *operands,
                                    CUstream stream);

/* NULL if the family would get none. */
void *spy_workspace(const struct plan *plan, const struct gemm_operands *operands, CUstream stream);

/* In blocks, among all of the plan's kernels. */
int64_t spy_largest_grid(const struct plan *plan, const struct gemm_operands *operands,
                         CUstream stream);

#endif
