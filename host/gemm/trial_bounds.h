/* The sizes of a trial's numbers: its scalars, and how far its results may be off. */
#ifndef HOST_GEMM_TRIAL_BOUNDS_H
#define HOST_GEMM_TRIAL_BOUNDS_H

#include "host/gemm/gemm.h"
#include "kernels_src/gemm/trial.h"

void bounds_choose_scalars(const struct gemm *gemm, double *alpha, double *beta);

struct trial_bounds bounds_of_elements(const struct gemm *gemm);

/* The limit of a verdict's error, which may be infinite. */
double bounds_of_norm(const struct gemm *gemm);

#endif
