/* What a plan would hand its kernel, so that a test can tell that it runs what it means to. These
 * go through the whole launch, workspace included, but keep the kernels from the GPU. */
#ifndef TESTS_GPU_FAMILIES_SPY_H
#define TESTS_GPU_FAMILIES_SPY_H

#include "forced.h"
#include "kernels_src/gemm/hopper.h"

/* For a plan of the persistent family. */
struct stream_schedule spy_schedule(const struct plan *plan, const struct gemm_operands *operands,
                                    CUstream stream);

/* For the persistent or the split family. NULL if no partial sums would pass through one. */
void *spy_workspace(const struct plan *plan, const struct gemm_operands *operands, CUstream stream);

#endif
