/* cublasLtMatmul, once for each algorithm that cuBLASLt's heuristic lists. */
#include <stdlib.h>

#include "jit/numbers.h"
#include "tools/peers/cublas_library.h"
#include "tools/peers/cublas_terms.h"

/* The heuristic assumes this alignment unless it is told a smaller one. */
enum { BEST_ALIGNMENT = 256 };

struct caller;

struct choice {
    const struct caller *caller;
    cublasLtMatmulAlgo_t algorithm;
};

struct caller {
    const struct trial *trial;
    cublasLtHandle_t handle;
    cublasLtMatmulDesc_t product;
    cublasLtMatrixLayout_t a, b, c, d;
    cublasLtMatmulPreference_t preference;
    struct blas_memory memory;
    CUdeviceptr block_scales[2]; /* if there are any: of every set, in cuBLASLt's layout */
    struct choice choices[PEER_CHOICES];
};

static status set_number(const struct caller *caller, cublasLtMatmulDescAttributes_t attribute,
                         int32_t value)
{
    return BLAS(LtMatmulDescSetAttribute, caller->product, attribute, &value, sizeof value);
}

static status point_at_bias(const struct caller *caller, const struct blas_gemm *call)
{
    return BLAS(LtMatmulDescSetAttribute, caller->product, CUBLASLT_MATMUL_DESC_BIAS_POINTER,
                &call->bias.data, sizeof call->bias.data);
}

static status point_at_scales(const struct caller *caller, const struct blas_gemm *call,
                              int64_t set)
{
    static const cublasLtMatmulDescAttributes_t pointers[] = {CUBLASLT_MATMUL_DESC_A_SCALE_POINTER,
                                                              CUBLASLT_MATMUL_DESC_B_SCALE_POINTER};
    for (int side = 0; side < COUNT_OF(pointers); side++) {
        const float *data = call->scales[side].data;
        if (caller->block_scales[side])
            data = (const float *)caller->block_scales[side] +
                   set * blas_scales_count(&call->scales[side]);
        if (data)
            TRY(BLAS(LtMatmulDescSetAttribute, caller->product, pointers[side], &data,
                     sizeof data));
    }
    return STATUS_OK;
}

static status launch(const void *self, const void *operands, CUstream stream)
{
    const struct choice *choice = self;
    const struct caller *caller = choice->caller;
    struct blas_gemm call;
    TRY(blas_gemm_of(&caller->trial->problem, operands, caller->memory.zero, &call));
    if (call.bias.data)
        TRY(point_at_bias(caller, &call));
    TRY(point_at_scales(caller, &call, blas_set_index(caller->trial, operands)));
    return BLAS(LtMatmul, caller->handle, caller->product, blas_scalar_address(&call.alpha),
                call.a.data, caller->a, call.b.data, caller->b, blas_scalar_address(&call.beta),
                call.c.data, caller->c, (void *)call.d.data, caller->d, &choice->algorithm,
                caller->memory.workspace, BLAS_WORKSPACE_BYTES, stream);
}

static status describe_matrix(const struct blas_matrix *matrix, int32_t batch,
                              cublasLtMatrixLayout_t *layout)
{
    TRY(BLAS(LtMatrixLayoutCreate, layout, matrix->type, matrix->rows, matrix->columns,
             matrix->ld));
    if (batch == 1)
        return STATUS_OK;
    TRY(BLAS(LtMatrixLayoutSetAttribute, *layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch,
             sizeof batch));
    return BLAS(LtMatrixLayoutSetAttribute, *layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                &matrix->stride, sizeof matrix->stride);
}

/* The heuristic takes the bias's alignment from its address. */
static status describe_bias(const struct caller *caller, const struct blas_gemm *call)
{
    /* With FP8 operands the default is not always D's type. */
    if (call->bias.type != call->d.type || call->a.element_bytes == 1)
        TRY(set_number(caller, CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, call->bias.type));
    if (call->batch > 1)
        TRY(BLAS(LtMatmulDescSetAttribute, caller->product, CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE,
                 &call->bias.stride, sizeof call->bias.stride));
    return point_at_bias(caller, call);
}

/* `host` has room for the scales of one set in both layouts, and is zeroed. */
static status copy_block_scales(const struct caller *caller, int side, size_t bytes, float *host)
{
    const struct trial *trial = caller->trial;
    float *arranged = host + bytes / sizeof *host;
    for (int set = 0; set < trial->set_count; set++) {
        struct blas_gemm call;
        TRY(blas_gemm_of(&trial->problem, trial_operands(trial, set), caller->memory.zero, &call));
        const struct blas_scales *scales = &call.scales[side];
        TRY(CU(MemcpyDtoHAsync, host, (CUdeviceptr)scales->data,
               (size_t)(scales->extent.rows * scales->ld) * sizeof *host, trial->stream));
        TRY(CU(StreamSynchronize, trial->stream));
        blas_scales_arrange(scales, host, arranged);
        TRY(CU(MemcpyHtoDAsync, caller->block_scales[side] + (size_t)set * bytes, arranged, bytes,
               trial->stream));
    }
    return CU(StreamSynchronize, trial->stream);
}

static status arrange_block_scales(struct caller *caller, const struct blas_gemm *call, int side)
{
    size_t bytes = (size_t)blas_scales_count(&call->scales[side]) * sizeof(float);
    TRY(CU(MemAlloc, &caller->block_scales[side], bytes * (size_t)caller->trial->set_count));
    float *host = calloc(2, bytes);
    if (!host)
        return FAIL_MEMORY();
    status outcome = copy_block_scales(caller, side, bytes, host);
    free(host);
    return outcome;
}

static status describe_fp8(struct caller *caller, const struct blas_gemm *call, bool blocks)
{
    static const cublasLtMatmulDescAttributes_t modes[] = {CUBLASLT_MATMUL_DESC_A_SCALE_MODE,
                                                           CUBLASLT_MATMUL_DESC_B_SCALE_MODE};
    const int8_t fast = (int8_t)call->fast_sums;
    TRY(BLAS(LtMatmulDescSetAttribute, caller->product, CUBLASLT_MATMUL_DESC_FAST_ACCUM, &fast,
             sizeof fast));
    for (int side = 0; side < COUNT_OF(modes); side++) {
        TRY(set_number(caller, modes[side], call->scales[side].mode));
        if (blocks)
            TRY(arrange_block_scales(caller, call, side));
    }
    return point_at_scales(caller, call, 0);
}

static status describe(struct caller *caller, const struct blas_gemm *call,
                       const struct target *target)
{
    struct gemm g = gemm_of(&caller->trial->problem);
    TRY(BLAS(LtMatmulDescCreate, &caller->product, call->compute, call->scalar_type));
    TRY(set_number(caller, CUBLASLT_MATMUL_DESC_TRANSA, call->a.transpose));
    TRY(set_number(caller, CUBLASLT_MATMUL_DESC_TRANSB, call->b.transpose));
    TRY(set_number(caller, CUBLASLT_MATMUL_DESC_EPILOGUE, call->epilogue));
    if (call->bias.data)
        TRY(describe_bias(caller, call));
    if (gemm_is_fp8(g.dtype))
        TRY(describe_fp8(caller, call, gemm_has_block_scales(&g)));
    if (call->alpha.device)
        TRY(set_number(caller, CUBLASLT_MATMUL_DESC_POINTER_MODE, CUBLASLT_POINTER_MODE_DEVICE));
    if (g.sms)
        TRY(set_number(caller, CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET, gemm_sms(&g, target)));
    TRY(describe_matrix(&call->a, (int32_t)call->batch, &caller->a));
    TRY(describe_matrix(&call->b, (int32_t)call->batch, &caller->b));
    TRY(describe_matrix(&call->c, (int32_t)call->batch, &caller->c));
    return describe_matrix(&call->d, (int32_t)call->batch, &caller->d);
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
    uintptr_t d = 0;
    for (int set = 0; set < trial->set_count; set++) {
        struct blas_gemm call;
        TRY(blas_gemm_of(&trial->problem, trial_operands(trial, set), caller->memory.zero, &call));
        a |= (uintptr_t)call.a.data;
        b |= (uintptr_t)call.b.data;
        c |= (uintptr_t)call.c.data;
        d |= (uintptr_t)call.d.data;
    }
    uint64_t workspace_bytes = BLAS_WORKSPACE_BYTES;
    TRY(BLAS(LtMatmulPreferenceCreate, &caller->preference));
    TRY(BLAS(LtMatmulPreferenceSetAttribute, caller->preference,
             CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace_bytes, sizeof workspace_bytes));
    TRY(prefer_alignment(caller, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, a));
    TRY(prefer_alignment(caller, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, b));
    TRY(prefer_alignment(caller, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, c));
    return prefer_alignment(caller, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, d);
}

static status list_algorithms(struct caller *caller, struct offer *offer)
{
    cublasLtMatmulHeuristicResult_t results[PEER_CHOICES] = {0};
    int count = 0;
    cublasStatus_t listed = blas.LtMatmulAlgoGetHeuristic(
        caller->handle, caller->product, caller->a, caller->b, caller->c, caller->d,
        caller->preference, PEER_CHOICES, results, &count);
    status outcome = blas_check(listed, "cublasLtMatmulAlgoGetHeuristic");
    /* That is its answer to some mixtures of types and epilogues that it lacks. */
    if (outcome != STATUS_OK)
        return listed == CUBLAS_STATUS_INVALID_VALUE ? STATUS_UNSUPPORTED : outcome;
    for (int i = 0; i < count; i++) {
        if (results[i].state != CUBLAS_STATUS_SUCCESS)
            continue;
        caller->choices[i] = (struct choice){caller, results[i].algo};
        offer->choices[offer->count++] = (struct contender){launch, &caller->choices[i]};
    }
    return offer->count
               ? STATUS_OK
               : FAIL(STATUS_UNSUPPORTED,
                      "cublasLtMatmulAlgoGetHeuristic gave CUBLAS_STATUS_SUCCESS but no algorithm");
}

status cublaslt_gemm_offer(const struct trial *trial, struct offer *offer)
{
    if (gemm_of(&trial->problem).grouped)
        return FAIL(STATUS_UNSUPPORTED, "it is no peer of grouped products");
    struct caller *caller = calloc(1, sizeof *caller);
    if (!caller)
        return FAIL_MEMORY();
    offer->state = caller;
    caller->trial = trial;
    struct blas_gemm call;
    TRY(blas_memory_allocate(trial->stream, &caller->memory));
    TRY(blas_gemm_of(&trial->problem, trial_operands(trial, 0), caller->memory.zero, &call));
    TRY(BLAS(LtCreate, &caller->handle));
    TRY(describe(caller, &call, &trial->context->target));
    TRY(prefer(caller, trial));
    return list_algorithms(caller, offer);
}

void cublaslt_gemm_withdraw(struct offer *offer)
{
    struct caller *caller = offer->state;
    if (!caller)
        return;
    cublasLtMatrixLayout_t layouts[] = {caller->a, caller->b, caller->c, caller->d};
    for (int i = 0; i < COUNT_OF(layouts); i++)
        if (layouts[i])
            blas.LtMatrixLayoutDestroy(layouts[i]);
    if (caller->preference)
        blas.LtMatmulPreferenceDestroy(caller->preference);
    if (caller->product)
        blas.LtMatmulDescDestroy(caller->product);
    if (caller->handle)
        blas.LtDestroy(caller->handle);
    for (int side = 0; side < COUNT_OF(caller->block_scales); side++)
        if (caller->block_scales[side])
            cu.MemFree(caller->block_scales[side]);
    blas_memory_free(&caller->memory);
    free(caller);
}
