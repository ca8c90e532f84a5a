/* What the two cuBLAS peers share: the entry points, and a GEMM in cuBLAS's terms. */
#ifndef TOOLS_PEERS_CUBLAS_LIBRARY_H
#define TOOLS_PEERS_CUBLAS_LIBRARY_H

#include <cublasLt.h>

#include "host/gemm/gemm.h"
#include "tools/peers/cublas.h"

#define CUBLAS_SYMBOLS(X)                                                                          \
    X(Create_v2)                                                                                   \
    X(Destroy_v2)                                                                                  \
    X(SetStream_v2)                                                                                \
    X(SetWorkspace_v2)                                                                             \
    X(GemmEx)

#define CUBLASLT_SYMBOLS(X)                                                                        \
    X(LtGetStatusName)                                                                             \
    X(LtCreate)                                                                                    \
    X(LtDestroy)                                                                                   \
    X(LtMatmulDescCreate)                                                                          \
    X(LtMatmulDescDestroy)                                                                         \
    X(LtMatmulDescSetAttribute)                                                                    \
    X(LtMatrixLayoutCreate)                                                                        \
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

status blas_workspace_allocate(void **workspace);
void blas_workspace_free(void *workspace); /* which may be NULL */

union blas_scalar {
    float f32;
    double f64;
};

struct blas_input {
    const void *data;
    cublasOperation_t transpose;
    int64_t rows, columns, ld; /* as stored */
};

/* A column-major call. */
struct blas_gemm {
    int64_t m, n, k;
    struct blas_input a, b;
    void *c;
    int64_t ldc;
    union blas_scalar alpha, beta;
    cudaDataType type, scalar_type;
    cublasComputeType_t compute;
};

struct blas_gemm blas_gemm_of(const struct problem *problem, const struct gemm_operands *operands);

#endif
