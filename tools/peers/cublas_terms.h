/* A GEMM in cuBLAS's terms, for both of its peers. */
#ifndef TOOLS_PEERS_CUBLAS_TERMS_H
#define TOOLS_PEERS_CUBLAS_TERMS_H

#include <cublasLt.h>

#include "host/gemm/gemm.h"

struct blas_matrix {
    const void *data;
    cublasOperation_t transpose;
    cudaDataType type;
    int64_t rows, columns, ld, stride; /* as stored */
};

struct blas_scalar {
    const void *device; /* if not NULL, it stands for the value */
    union {
        float f32;
        double f64;
    } value;
};

/* A column-major call: D = epilogue(alpha * op(A) * op(B) + beta * C + bias). */
struct blas_gemm {
    int64_t m, n, k, batch;
    struct blas_matrix a, b, c, d; /* an unread C is D */
    struct blas_matrix bias;       /* one element for each of D's rows; no data if there is none */
    cublasLtEpilogue_t epilogue;
    struct blas_scalar alpha, beta; /* both on the host or both on the device */
    cudaDataType scalar_type;
    cublasComputeType_t compute;
};

/* STATUS_UNSUPPORTED unless one call computes exactly this. `device_zero` is eight zero bytes. */
status blas_gemm_of(const struct problem *problem, const struct gemm_operands *operands,
                    const void *device_zero, struct blas_gemm *call);

static inline const void *blas_scalar_address(const struct blas_scalar *scalar)
{
    return scalar->device ? scalar->device : &scalar->value;
}

#endif
