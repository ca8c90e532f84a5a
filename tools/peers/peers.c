#include "tools/peers/peers.h"

#include "host/attention/attention.h"
#include "host/gemm/gemm.h"
#include "tools/peers/cublas.h"
#include "tools/peers/cudnn.h"

/* With a 16-bit output or tf32 operands one rounding dominates the error. Otherwise the order of
 * summation does, and equally good kernels differ more. */
static double gemm_error_allowance(const struct problem *problem)
{
    struct gemm g = gemm_of(problem);
    return g.dtype == GEMM_TF32 || gemm_element_bytes(gemm_out_type(&g)) == 2 ? 2 : 4;
}

static double attention_error_allowance(const struct problem *problem)
{
    (void)problem;
    return 2;
}

const struct peer peers[PEER_COUNT] = {
    {"cublas", "cuBLAS", &gemm_operation, cublas_load, cublas_gemm_offer, cublas_gemm_withdraw,
     gemm_error_allowance},
    {"cublaslt", "cuBLASLt", &gemm_operation, cublaslt_load, cublaslt_gemm_offer,
     cublaslt_gemm_withdraw, gemm_error_allowance},
    {"cudnn", "cuDNN", &attention_operation, cudnn_load, cudnn_attention_offer,
     cudnn_attention_withdraw, attention_error_allowance},
};
