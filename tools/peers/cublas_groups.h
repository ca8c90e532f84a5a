/* A trial's groups, and the arrays in which cublasGemmGroupedBatchedEx takes them. */
#ifndef TOOLS_PEERS_CUBLAS_GROUPS_H
#define TOOLS_PEERS_CUBLAS_GROUPS_H

#include "autotune/trial.h"
#include "tools/peers/cublas_terms.h"

struct blas_groups {
    const struct trial *trial;
    int count; /* of the groups that have rows */
    struct blas_group *busy;
    int *numbers;         /* an array of `count` for each of the call's sizes */
    char *scalars;        /* every group's alpha, then every group's beta */
    CUdeviceptr pointers; /* for each set in turn, the arrays of A, B and D */
};

/* `groups` is zeroed, and must be freed even after a failure. */
status blas_groups_prepare(const struct trial *trial, const void *device_zero,
                           struct blas_groups *groups);
void blas_groups_free(const struct blas_groups *groups);

/* `whole` is the call of those operands, which are one of the trial's sets. */
status blas_groups_multiply(const struct blas_groups *groups, cublasHandle_t handle,
                            const struct blas_gemm *whole, const void *operands);

#endif
