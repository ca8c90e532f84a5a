/* Stands in for the cuBLAS peers in a build without their headers, so that bench has the same
 * columns in every build and can say why they are empty. */
#include "tools/peers/cublas.h"

static status absent(const void *unused)
{
    (void)unused;
    return FAIL(STATUS_UNSUPPORTED, "this command was built without cuBLAS's headers: install them "
                                    "in the CUDA toolkit and build with -Dcublas=enabled");
}

status cublas_load(const struct peer_library **library)
{
    return absent(library);
}

status cublaslt_load(const struct peer_library **library)
{
    return absent(library);
}

status cublas_gemm_offer(const struct trial *trial, struct offer *offer)
{
    offer->count = 0;
    return absent(trial);
}

status cublaslt_gemm_offer(const struct trial *trial, struct offer *offer)
{
    return cublas_gemm_offer(trial, offer);
}

void cublas_gemm_withdraw(struct offer *offer)
{
    (void)offer;
}

void cublaslt_gemm_withdraw(struct offer *offer)
{
    (void)offer;
}
