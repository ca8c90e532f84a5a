/* A set of operands as the trial's kernels see it. */
#ifndef HOST_GEMM_TRIAL_VIEW_H
#define HOST_GEMM_TRIAL_VIEW_H

#include "host/gemm/trial_sets.h"
#include "kernels_src/gemm/trial.h"

/* That place in the pool's first set. */
struct trial_span view_span(const struct set_layout *layout, int index, CUdeviceptr pool);

/* Fills in the operands, the sizes and the form of the epilogue. */
void view_call(const struct gemm *gemm, const struct gemm_operands *set,
               struct trial_arguments *arguments);

#endif
