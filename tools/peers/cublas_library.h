/* What the two cuBLAS peers share: the entry points, and their device memory. */
#ifndef TOOLS_PEERS_CUBLAS_LIBRARY_H
#define TOOLS_PEERS_CUBLAS_LIBRARY_H

#include <cublasLt.h>

#include "tools/peers/cublas.h"

#define CUBLAS_SYMBOLS(X)                                                                          \
    X(Create_v2)                                                                                   \
    X(Destroy_v2)                                                                                  \
    X(SetStream_v2)                                                                                \
    X(SetWorkspace_v2)                                                                             \
    X(SetPointerMode_v2)                                                                           \
    X(SetSmCountTarget)                                                                            \
    X(GemmGroupedBatchedEx)                                                                        \
    X(GemmEx)                                                                                      \
    X(GemmStridedBatchedEx)

#define CUBLASLT_SYMBOLS(X)                                                                        \
    X(LtGetStatusName)                                                                             \
    X(LtCreate)                                                                                    \
    X(LtDestroy)                                                                                   \
    X(LtMatmulDescCreate)                                                                          \
    X(LtMatmulDescDestroy)                                                                         \
    X(LtMatmulDescSetAttribute)                                                                    \
    X(LtMatrixLayoutCreate)                                                                        \
    X(LtMatrixLayoutSetAttribute)                                                                  \
    X(LtMatrixLayoutDestroy)                                                                       \
    X(LtMatmulPreferenceCreate)                                                                    \
    X(LtMatmulPreferenceDestroy)                                                                   \
    X(LtMatmulPreferenceSetAttribute)                                                              \
    X(LtMatmulAlgoGetHeuristic)                                                                    \
    X(LtMatmul)

#define CUBLAS_MEMBER(name) __typeof__(cublas##name) *(name);
struct blas {
    CUBLAS_SYMBOLS(CUBLAS_MEMBER)
    CUBLASLT_SYMBOLS(CUBLAS_MEMBER)
};

/* cublaslt_load fills the Lt entries, and cublas_load all of them. */
extern struct blas blas;

status blas_check(cublasStatus_t result, const char *call);

#define BLAS(name, ...) blas_check(blas.name(__VA_ARGS__), "cublas" #name)

enum { BLAS_WORKSPACE_BYTES = 64 << 20 };

struct blas_memory {
    void *workspace;
    const void *zero; /* a beta for an alpha that is on the device */
};

status blas_memory_allocate(CUstream stream, struct blas_memory *memory);
void blas_memory_free(const struct blas_memory *memory); /* which may be zeroed */

/* Which of the trial's sets these operands are: for what a peer has prepared for each. */
static inline int64_t blas_set_index(const struct trial *trial, const void *operands)
{
    return ((const char *)operands - (const char *)trial->operands) / (int64_t)trial->operand_size;
}

#endif
