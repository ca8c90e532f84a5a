/* cublasGemmEx and its batched form, as a program would call them. */
#include <stdlib.h>

#include "jit/numbers.h"
#include "tools/peers/cublas_library.h"
#include "tools/peers/cublas_terms.h"

struct caller {
    struct problem problem;
    cublasHandle_t handle;
    struct blas_memory memory;
};

static status call_of(const struct caller *caller, const void *operands, struct blas_gemm *call)
{
    TRY(blas_gemm_of(&caller->problem, operands, caller->memory.zero, call));
    if (call->epilogue != CUBLASLT_EPILOGUE_DEFAULT)
        return FAIL(STATUS_UNSUPPORTED, "it fuses no bias and no activation");
    if (call->c.data != call->d.data || call->c.ld != call->d.ld ||
        (call->batch > 1 && call->c.stride != call->d.stride))
        return FAIL(STATUS_UNSUPPORTED, "it adds no matrix but the output's old value");
    int64_t largest_size = max64(call->m, max64(call->n, call->k));
    int64_t largest_ld = max64(call->d.ld, max64(call->a.ld, call->b.ld));
    if (max64(largest_size, largest_ld) > INT_MAX)
        return FAIL(STATUS_UNSUPPORTED, "cublasGemmEx takes no size over %d", INT_MAX);
    return STATUS_OK;
}

static status launch(const void *self, const void *operands, CUstream stream)
{
    const struct caller *caller = self;
    struct blas_gemm call;
    TRY(call_of(caller, operands, &call));
    const void *alpha = blas_scalar_address(&call.alpha);
    const void *beta = blas_scalar_address(&call.beta);
    void *d = (void *)call.d.data;

    /* In this order, because setting the stream forgets the workspace. */
    TRY(BLAS(SetStream_v2, caller->handle, stream));
    TRY(BLAS(SetWorkspace_v2, caller->handle, caller->memory.workspace, BLAS_WORKSPACE_BYTES));
    if (call.batch == 1)
        return BLAS(GemmEx, caller->handle, call.a.transpose, call.b.transpose, (int)call.m,
                    (int)call.n, (int)call.k, alpha, call.a.data, call.a.type, (int)call.a.ld,
                    call.b.data, call.b.type, (int)call.b.ld, beta, d, call.d.type, (int)call.d.ld,
                    call.compute, CUBLAS_GEMM_DEFAULT);
    return BLAS(GemmStridedBatchedEx, caller->handle, call.a.transpose, call.b.transpose,
                (int)call.m, (int)call.n, (int)call.k, alpha, call.a.data, call.a.type,
                (int)call.a.ld, call.a.stride, call.b.data, call.b.type, (int)call.b.ld,
                call.b.stride, beta, d, call.d.type, (int)call.d.ld, call.d.stride, (int)call.batch,
                call.compute, CUBLAS_GEMM_DEFAULT);
}

status cublas_gemm_offer(const struct trial *trial, struct offer *offer)
{
    struct caller *caller = calloc(1, sizeof *caller);
    if (!caller)
        return FAIL_MEMORY();
    offer->state = caller;
    caller->problem = trial->problem;
    struct gemm g = gemm_of(&trial->problem);
    struct blas_gemm call;
    TRY(blas_memory_allocate(trial->stream, &caller->memory));
    TRY(call_of(caller, trial_operands(trial, 0), &call));
    TRY(BLAS(Create_v2, &caller->handle));
    if (call.alpha.device)
        TRY(BLAS(SetPointerMode_v2, caller->handle, CUBLAS_POINTER_MODE_DEVICE));
    if (g.sms)
        TRY(BLAS(SetSmCountTarget, caller->handle, gemm_sms(&g, &trial->context->target)));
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
    blas_memory_free(&caller->memory);
    free(caller);
}
