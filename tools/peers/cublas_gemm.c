/* cublasGemmEx and its batched and grouped forms, as a program would call them. */
#include <stdio.h>
#include <stdlib.h>

#include "jit/numbers.h"
#include "tools/peers/cublas_groups.h"
#include "tools/peers/cublas_library.h"
#include "tools/peers/cublas_terms.h"

struct caller {
    struct problem problem;
    cublasHandle_t handle;
    struct blas_memory memory;
    struct blas_groups groups;
};

static status call_of(const struct caller *caller, const void *operands, struct blas_gemm *call)
{
    TRY(blas_gemm_of(&caller->problem, operands, caller->memory.zero, call));
    if (gemm_is_fp8(gemm_of(&caller->problem).dtype))
        return FAIL(STATUS_UNSUPPORTED, "FP8 is cuBLASLt's alone");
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

static status begin(const struct caller *caller, const void *operands, CUstream stream,
                    struct blas_gemm *call)
{
    TRY(call_of(caller, operands, call));
    /* In this order, because setting the stream forgets the workspace. */
    TRY(BLAS(SetStream_v2, caller->handle, stream));
    return BLAS(SetWorkspace_v2, caller->handle, caller->memory.workspace, BLAS_WORKSPACE_BYTES);
}

static status multiply(cublasHandle_t handle, struct blas_gemm call)
{
    const void *alpha = blas_scalar_address(&call.alpha);
    const void *beta = blas_scalar_address(&call.beta);
    void *d = (void *)call.d.data;
    if (call.batch == 1)
        return BLAS(GemmEx, handle, call.a.transpose, call.b.transpose, (int)call.m, (int)call.n,
                    (int)call.k, alpha, call.a.data, call.a.type, (int)call.a.ld, call.b.data,
                    call.b.type, (int)call.b.ld, beta, d, call.d.type, (int)call.d.ld, call.compute,
                    CUBLAS_GEMM_DEFAULT);
    return BLAS(GemmStridedBatchedEx, handle, call.a.transpose, call.b.transpose, (int)call.m,
                (int)call.n, (int)call.k, alpha, call.a.data, call.a.type, (int)call.a.ld,
                call.a.stride, call.b.data, call.b.type, (int)call.b.ld, call.b.stride, beta, d,
                call.d.type, (int)call.d.ld, call.d.stride, (int)call.batch, call.compute,
                CUBLAS_GEMM_DEFAULT);
}

static status launch(const void *self, const void *operands, CUstream stream)
{
    const struct caller *caller = self;
    struct blas_gemm call;
    TRY(begin(caller, operands, stream, &call));
    return multiply(caller->handle, call);
}

static status launch_loop(const void *self, const void *operands, CUstream stream)
{
    const struct caller *caller = self;
    struct blas_gemm call;
    TRY(begin(caller, operands, stream, &call));
    for (int i = 0; i < caller->groups.count; i++)
        TRY(multiply(caller->handle, blas_gemm_of_group(&call, caller->groups.busy[i])));
    return STATUS_OK;
}

static status launch_grouped(const void *self, const void *operands, CUstream stream)
{
    const struct caller *caller = self;
    struct blas_gemm call;
    TRY(begin(caller, operands, stream, &call));
    return blas_groups_multiply(&caller->groups, caller->handle, &call, operands);
}

static status check_nodes(CUgraph graph)
{
    enum { MOST_NODES = 256 };
    CUgraphNode nodes[MOST_NODES];
    size_t count = MOST_NODES;
    TRY(CU(GraphGetNodes, graph, nodes, &count));
    for (size_t i = 0; i < count; i++) {
        CUgraphNodeType type = CU_GRAPH_NODE_TYPE_KERNEL;
        TRY(CU(GraphNodeGetType, nodes[i], &type));
        if (type != CU_GRAPH_NODE_TYPE_KERNEL && type != CU_GRAPH_NODE_TYPE_MEMSET)
            return FAIL(STATUS_UNSUPPORTED, "it queues more than kernels (node type %d)", type);
    }
    return STATUS_OK;
}

/* cuBLAS does not promise that a graph of its grouped call can be replayed. One with a copy from
 * the host would read memory that is gone by then. */
static status check_capture(const struct trial *trial, const struct contender *contender)
{
    TRY(CU(StreamBeginCapture, trial->stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    status outcome = trial_launch(trial, contender, 0);
    CUgraph graph = NULL;
    CUresult ended = cu.StreamEndCapture(trial->stream, &graph);
    if (outcome == STATUS_OK)
        outcome = driver_check(ended, "cuStreamEndCapture");
    if (outcome == STATUS_OK)
        outcome = check_nodes(graph);
    if (graph)
        cu.GraphDestroy(graph);
    return outcome;
}

static status offer_grouped(struct caller *caller, const struct trial *trial, struct offer *offer)
{
    TRY(blas_groups_prepare(trial, caller->memory.zero, &caller->groups));
    offer->choices[offer->count++] = (struct contender){launch_loop, caller};
    struct contender grouped = {launch_grouped, caller};
    if (trial_launch(trial, &grouped, 0) != STATUS_OK) {
        snprintf(offer->remark, sizeof offer->remark, "only the loop is timed: %s", failure_text());
        return STATUS_OK;
    }
    TRY(CU(StreamSynchronize, trial->stream));
    grouped.uncapturable = check_capture(trial, &grouped) != STATUS_OK;
    if (grouped.uncapturable) {
        snprintf(offer->remark, sizeof offer->remark, "its grouped call is timed with no graph: %s",
                 failure_text());
        /* The next call may report an error that the capture left behind. */
        (void)trial_launch(trial, &grouped, 0);
    }
    offer->choices[offer->count++] = grouped;
    return STATUS_OK;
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
    if (g.grouped)
        return offer_grouped(caller, trial, offer);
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
    blas_groups_free(&caller->groups);
    blas_memory_free(&caller->memory);
    free(caller);
}
