#include "blas_peer.h"

#include <stdio.h>

#ifdef HAVE_CUBLAS

#include <cublas_v2.h>
#include <dlfcn.h>

static cublasHandle_t handle;
static __typeof__(cublasGemmEx) *gemm;

static bool find(void *library, const char *name, void *function)
{
    void *address = dlsym(library, name);
    memcpy(function, (const void *)&address, sizeof address);
    return address != NULL;
}

bool blas_peer_open(CUstream stream)
{
    __typeof__(cublasCreate_v2) *create = NULL;
    __typeof__(cublasSetStream_v2) *set_stream = NULL;
    char name[32];
    snprintf(name, sizeof name, "libcublas.so.%d", CUBLAS_VER_MAJOR);
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!library || !find(library, "cublasCreate_v2", (void *)&create) ||
        !find(library, "cublasSetStream_v2", (void *)&set_stream) ||
        !find(library, "cublasGemmEx", (void *)&gemm)) {
        printf("no cuBLAS: %s\n", dlerror());
        return false;
    }
    cublasStatus_t status = create(&handle);
    if (status == CUBLAS_STATUS_SUCCESS)
        status = set_stream(handle, stream);
    if (status != CUBLAS_STATUS_SUCCESS)
        printf("no cuBLAS: its handle failed with status %d\n", (int)status);
    return status == CUBLAS_STATUS_SUCCESS;
}

bool blas_peer_queue(const struct call *call, const void *a, const void *b, void *c)
{
    const float one = 1;
    const float zero = 0;
    int m = (int)call->m;
    int n = (int)call->n;
    int k = (int)call->k;
    /* cuBLAS is column-major, so it computes the transpose. */
    return gemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, n, m, k, &one, b, CUDA_R_16BF, k, a, CUDA_R_16BF,
                k, &zero, c, CUDA_R_16BF, n, CUBLAS_COMPUTE_32F,
                CUBLAS_GEMM_DEFAULT) == CUBLAS_STATUS_SUCCESS;
}

#else

bool blas_peer_open(CUstream stream)
{
    (void)stream;
    printf("no cuBLAS: this program was built without its headers\n");
    return false;
}

bool blas_peer_queue(const struct call *call, const void *a, const void *b, void *c)
{
    (void)call, (void)a, (void)b, (void)c;
    return false;
}

#endif
