/* cublasLtMatmul, once for each algorithm that cuBLASLt's heuristic lists. */
#include <stdlib.h>

#include "jit/numbers.h"
#include "tools/peers/cublas_library.h"

/* The heuristic assumes this alignment unless it is told a smaller one. */
enum { BEST_ALIGNMENT = 256 };

struct caller;

struct choice {
    const struct caller *caller;
    cublasLtMatmulAlgo_t algorithm;
};

struct caller {
    struct problem problem;
    cublasLtHandle_t handle;
    cublasLtMatmulDesc_t product;
    cublasLtMatrixLayout_t a, b, c;
    cublasLtMatmulPreference_t preference;
    void *workspace;
    struct choice choices[PEER_CHOICES];
};

static status launch(const void *self, const void *operands, CUstream stream)
{
    const struct choice *choice = self;
    const struct caller *caller = choice->caller;
    struct blas_gemm call = blas_gemm_of(&caller->problem, operands);
    return BLAS(LtMatmul, caller->handle, caller->product, &call.alpha, call.a.data, caller->a,
                call.b.data, caller->b, &call.beta, call.c, caller->c, call.c, caller->c,
                &choice->algorithm, caller->workspace, BLAS_WORKSPACE_BYTES, stream);
}

static status describe(struct caller *caller, const struct blas_gemm *call)
{
    int32_t transpose_a = call->a.transpose;
    int32_t transpose_b = call->b.transpose;
    TRY(BLAS(LtMatmulDescCreate, &caller->product, call->compute, call->scalar_type));
    TRY(BLAS(LtMatmulDescSetAttribute, caller->product, CUBLASLT_MATMUL_DESC_TRANSA, &transpose_a,
             sizeof transpose_a));
    TRY(BLAS(LtMatmulDescSetAttribute, caller->product, CUBLASLT_MATMUL_DESC_TRANSB, &transpose_b,
             sizeof transpose_b));
    TRY(BLAS(LtMatrixLayoutCreate, &caller->a, call->type, call->a.rows, call->a.columns,
             call->a.ld));
    TRY(BLAS(LtMatrixLayoutCreate, &caller->b, call->type, call->b.rows, call->b.columns,
             call->b.ld));
    return BLAS(LtMatrixLayoutCreate, &caller->c, call->type, call->m, call->n, call->ldc);
}

static status prefer_alignment(const struct caller *caller,
                               cublasLtMatmulPreferenceAttributes_t attribute, uintptr_t addresses)
{
    addresses |= BEST_ALIGNMENT;
    uint32_t bytes = (uint32_t)(addresses & -addresses);
    return BLAS(LtMatmulPreferenceSetAttribute, caller->preference, attribute, &bytes,
                sizeof bytes);
}

/* The heuristic sees the leading dimensions but no pointer, and must suit every operand set. */
static status prefer(struct caller *caller, const struct trial *trial)
{
    uintptr_t a = 0;
    uintptr_t b = 0;
    uintptr_t c = 0;
    for (int set = 0; set < trial->set_count; set++) {
        struct blas_gemm call = blas_gemm_of(&trial->problem, trial_operands(trial, set));
        a |= (uintptr_t)call.a.data;
        b |= (uintptr_t)call.b.data;
        c |= (uintptr_t)call.c;
    }
    uint64_t workspace_bytes = BLAS_WORKSPACE_BYTES;
    TRY(BLAS(LtMatmulPreferenceCreate, &caller->preference));
    TRY(BLAS(LtMatmulPreferenceSetAttribute, caller->preference,
             CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace_bytes, sizeof workspace_bytes));
    TRY(prefer_alignment(caller, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, a));
    TRY(prefer_alignment(caller, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, b));
    TRY(prefer_alignment(caller, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, c));
    return prefer_alignment(caller, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, c);
}

static status list_algorithms(struct caller *caller, struct offer *offer)
{
    cublasLtMatmulHeuristicResult_t results[PEER_CHOICES] = {0};
    int count = 0;
    TRY(BLAS(LtMatmulAlgoGetHeuristic, caller->handle, caller->product, caller->a, caller->b,
             caller->c, caller->c, caller->preference, PEER_CHOICES, results, &count));
    for (int i = 0; i < count; i++) {
        if (results[i].state != CUBLAS_STATUS_SUCCESS)
            continue;
        caller->choices[i] = (struct choice){caller, results[i].algo};
        offer->choices[offer->count++] = (struct contender){launch, &caller->choices[i]};
    }
    return offer->count ? STATUS_OK : FAIL(STATUS_UNSUPPORTED, "its heuristic lists no algorithm");
}

status cublaslt_gemm_offer(const struct trial *trial, struct offer *offer)
{
    struct caller *caller = calloc(1, sizeof *caller);
    if (!caller)
        return FAIL_MEMORY();
    offer->state = caller;
    caller->problem = trial->problem;
    struct blas_gemm call = blas_gemm_of(&trial->problem, trial_operands(trial, 0));
    TRY(blas_workspace_allocate(&caller->workspace));
    TRY(BLAS(LtCreate, &caller->handle));
    TRY(describe(caller, &call));
    TRY(prefer(caller, trial));
    return list_algorithms(caller, offer);
}

void cublaslt_gemm_withdraw(struct offer *offer)
{
    struct caller *caller = offer->state;
    if (!caller)
        return;
    cublasLtMatrixLayout_t layouts[] = {caller->a, caller->b, caller->c};
    for (int i = 0; i < COUNT_OF(layouts); i++)
        if (layouts[i])
            blas.LtMatrixLayoutDestroy(layouts[i]);
    if (caller->preference)
        blas.LtMatmulPreferenceDestroy(caller->preference);
    if (caller->product)
        blas.LtMatmulDescDestroy(caller->product);
    if (caller->handle)
        blas.LtDestroy(caller->handle);
    blas_workspace_free(caller->workspace);
    free(caller);
}
