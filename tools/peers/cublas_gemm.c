/* cublasGemmEx, as a program would call it. */
#include <stdlib.h>

#include "jit/numbers.h"
#include "tools/peers/cublas_library.h"

struct caller {
    struct problem problem;
    cublasHandle_t handle;
    void *workspace;
};

static status launch(const void *self, const void *operands, CUstream stream)
{
    const struct caller *caller = self;
    struct blas_gemm call = blas_gemm_of(&caller->problem, operands);
    int64_t largest_size = max64(call.m, max64(call.n, call.k));
    int64_t largest_ld = max64(call.ldc, max64(call.a.ld, call.b.ld));
    if (max64(largest_size, largest_ld) > INT_MAX)
        return FAIL(STATUS_UNSUPPORTED, "cublasGemmEx takes no size over %d", INT_MAX);

    /* In this order, because setting the stream forgets the workspace. */
    TRY(BLAS(SetStream_v2, caller->handle, stream));
    TRY(BLAS(SetWorkspace_v2, caller->handle, caller->workspace, BLAS_WORKSPACE_BYTES));
    return BLAS(GemmEx, caller->handle, call.a.transpose, call.b.transpose, (int)call.m,
                (int)call.n, (int)call.k, &call.alpha, call.a.data, call.type, (int)call.a.ld,
                call.b.data, call.type, (int)call.b.ld, &call.beta, call.c, call.type,
                (int)call.ldc, call.compute, CUBLAS_GEMM_DEFAULT);
}

status cublas_gemm_offer(const struct trial *trial, struct offer *offer)
{
    struct caller *caller = calloc(1, sizeof *caller);
    if (!caller)
        return FAIL_MEMORY();
    offer->state = caller;
    caller->problem = trial->problem;
    TRY(blas_workspace_allocate(&caller->workspace));
    TRY(BLAS(Create_v2, &caller->handle));
    offer->choices[offer->count++] = (struct contender){launch, caller};
    return STATUS_OK;
}

void cublas_gemm_withdraw(struct offer *offer)
{
    struct caller *caller = offer->state;
    if (!caller)
        return;
    if (caller->handle)
        blas.Destroy_v2(caller->handle);
    blas_workspace_free(caller->workspace);
    free(caller);
}
