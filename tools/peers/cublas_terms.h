/* A GEMM in cuBLAS's terms, for both of its peers. */
#ifndef TOOLS_PEERS_CUBLAS_TERMS_H
#define TOOLS_PEERS_CUBLAS_TERMS_H

#include <cublasLt.h>

#include "host/gemm/gemm.h"

struct blas_matrix {
    const void *data;
    cublasOperation_t transpose;
    cudaDataType type;
    int element_bytes;
    int64_t rows, columns, ld, stride; /* as stored */
};

struct blas_scalar {
    const void *device; /* if not NULL, it stands for the value */
    union {
        float f32;
        double f64;
        int32_t i32;
    } value;
};

/* An FP8 operand's scales. Those of blocks must be copied to cuBLASLt's layout: see below. */
struct blas_scales {
    const float *data; /* NULL if there are none */
    cublasLtMatmulMatrixScale_t mode;
    struct extent extent; /* as jitgemm has them, with k along the rows */
    int64_t ld;
};

/* A column-major call: D = epilogue(alpha * op(A) * op(B) + beta * C + bias). */
struct blas_gemm {
    int64_t m, n, k, batch;
    struct blas_matrix a, b, c, d; /* an unread C is D */
    struct blas_matrix bias;       /* one element for each of D's rows; no data if there is none */
    struct blas_scales scales[2];  /* of this call's A and B */
    bool fast_sums;
    cublasLtEpilogue_t epilogue;
    struct blas_scalar alpha, beta; /* both on the host or both on the device */
    cudaDataType scalar_type;
    cublasComputeType_t compute;
};

/* STATUS_UNSUPPORTED unless one call computes exactly this, or one for each group of a grouped
 * problem. `device_zero` is eight zero bytes. */
status blas_gemm_of(const struct problem *problem, const struct gemm_operands *operands,
                    const void *device_zero, struct blas_gemm *call);

/* Some rows of a grouped problem, and the matrix of B that they meet. */
struct blas_group {
    int64_t index, first_row, rows;
};

struct blas_gemm blas_gemm_of_group(const struct blas_gemm *whole, struct blas_group group);

/* How many floats block scales take in cuBLASLt's layout: a multiple of 16 bytes. */
int64_t blas_scales_count(const struct blas_scales *scales);
/* `ours` is a host copy of their data. Padding is left as it is. */
void blas_scales_arrange(const struct blas_scales *scales, const float *ours, float *theirs);

static inline const void *blas_scalar_address(const struct blas_scalar *scalar)
{
    return scalar->device ? scalar->device : &scalar->value;
}

#endif
