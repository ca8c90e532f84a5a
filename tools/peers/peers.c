#include "tools/peers/peers.h"

#include "host/gemm/gemm.h"
#include "tools/peers/cublas.h"

/* With 16-bit or tf32 operands one rounding dominates the error. With f32 and f64 the order of
 * summation does, and equally good kernels differ more. */
static double gemm_error_allowance(const struct problem *problem)
{
    int64_t dtype = gemm_of(problem).dtype;
    return dtype == GEMM_F32 || dtype == GEMM_F64 ? 4 : 2;
}

const struct peer peers[PEER_COUNT] = {
    {"cublas", "cuBLAS", &gemm_operation, cublas_load, cublas_gemm_offer, cublas_gemm_withdraw,
     gemm_error_allowance},
    {"cublaslt", "cuBLASLt", &gemm_operation, cublaslt_load, cublaslt_gemm_offer,
     cublaslt_gemm_withdraw, gemm_error_allowance},
};
