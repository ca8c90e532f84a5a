#include "jit/workspace.h"

#include <stdatomic.h>
#include <stdlib.h>

/* Memory lent to a captured graph. A stream-ordered allocation would stop the graph from being
 * instantiated twice, so this is a plain one that a user object marks as in use. The object's
 * destructor may not call CUDA: the memory waits for the next capture or trim. */
struct loan {
    CUdeviceptr address;
    size_t bytes;
    cuuint64_t capture;
    CUstream stream;    /* branches of one capture may run at the same time */
    pthread_t thread;   /* and the per-thread handle names another stream in each thread */
    atomic_int holders; /* the context, and a graph if there is one */
    struct loan *next;
};

struct workspaces {
    CUmemoryPool pool; /* for calls outside a capture */
    struct loan *loans;
};

static void CUDA_CB let_go(void *argument)
{
    struct loan *loan = argument;
    if (atomic_fetch_sub(&loan->holders, 1) == 1)
        free(loan);
}

static status create_pool(CUdevice device, CUmemoryPool *pool)
{
    CUmemPoolProps properties = {
        .allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
        .location = {CU_MEM_LOCATION_TYPE_DEVICE, device},
    };
    cuuint64_t keep_everything = UINT64_MAX;
    int never = 0;
    TRY(CU(MemPoolCreate, pool, &properties));
    TRY(CU(MemPoolSetAttribute, *pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep_everything));
    /* Otherwise the driver may make one of the caller's streams wait for another. */
    return CU(MemPoolSetAttribute, *pool, CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES,
              &never);
}

static status find_spare_loan(struct workspaces *workspaces, size_t bytes, struct loan **found)
{
    for (*found = workspaces->loans; *found; *found = (*found)->next)
        if ((*found)->holders == 1 && (*found)->bytes >= bytes)
            return STATUS_OK;

    struct loan *loan = calloc(1, sizeof *loan);
    if (!loan)
        return FAIL_MEMORY();
    status outcome = CU(MemAlloc, &loan->address, bytes);
    if (outcome != STATUS_OK) {
        free(loan);
        return outcome;
    }
    loan->bytes = bytes;
    loan->holders = 1;
    loan->next = workspaces->loans;
    workspaces->loans = *found = loan;
    return STATUS_OK;
}

static status lend(struct workspaces *workspaces, CUstream stream, cuuint64_t capture,
                   CUgraph graph, size_t bytes, CUdeviceptr *address)
{
    struct loan *loan = workspaces->loans;
    while (loan && !(loan->holders > 1 && loan->capture == capture && loan->stream == stream &&
                     pthread_equal(loan->thread, pthread_self()) && loan->bytes >= bytes))
        loan = loan->next;

    if (!loan) {
        CUuserObject object = NULL;
        TRY(find_spare_loan(workspaces, bytes, &loan));
        TRY(CU(UserObjectCreate, &object, loan, let_go, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
        loan->holders++;
        status outcome = CU(GraphRetainUserObject, graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
        if (outcome != STATUS_OK) {
            cu.UserObjectRelease(object, 1);
            return outcome;
        }
        loan->capture = capture;
        loan->stream = stream;
        loan->thread = pthread_self();
    }
    *address = loan->address;
    return STATUS_OK;
}

/* The workspace lock is held. */
static status take(struct context *context, CUstream stream, size_t bytes,
                   struct workspace *workspace)
{
    if (!context->workspaces)
        context->workspaces = calloc(1, sizeof *context->workspaces);
    struct workspaces *workspaces = context->workspaces;
    if (!workspaces)
        return FAIL_MEMORY();

    CUstreamCaptureStatus capturing = CU_STREAM_CAPTURE_STATUS_NONE;
    cuuint64_t capture = 0;
    CUgraph graph = NULL;
    TRY(CU(StreamGetCaptureInfo, stream, &capturing, &capture, &graph, NULL, NULL));
    if (capturing == CU_STREAM_CAPTURE_STATUS_INVALIDATED)
        return FAIL(STATUS_DRIVER, "the stream's capture has already failed");
    workspace->pooled = capturing == CU_STREAM_CAPTURE_STATUS_NONE;
    if (!workspace->pooled)
        return lend(workspaces, stream, capture, graph, bytes, &workspace->address);

    if (!workspaces->pool)
        TRY(create_pool(context->device, &workspaces->pool));
    return CU(MemAllocFromPoolAsync, &workspace->address, bytes, workspaces->pool, stream);
}

status workspace_take(struct context *context, CUstream stream, size_t bytes,
                      struct workspace *workspace)
{
    CUstreamCaptureMode mode = capture_relax();
    pthread_mutex_lock(&context->workspace_lock);
    status outcome = take(context, stream, bytes, workspace);
    pthread_mutex_unlock(&context->workspace_lock);
    capture_restore(mode);
    return outcome;
}

status workspace_give_back(const struct workspace *workspace, CUstream stream)
{
    if (!workspace->pooled)
        return STATUS_OK;
    CUstreamCaptureMode mode = capture_relax();
    status outcome = CU(MemFreeAsync, workspace->address, stream);
    capture_restore(mode);
    return outcome;
}

/* Frees the loans that no graph holds, or all of them. */
static void free_loans(struct workspaces *workspaces, bool all)
{
    for (struct loan **link = &workspaces->loans; *link;) {
        struct loan *loan = *link;
        if (all || loan->holders == 1) {
            *link = loan->next;
            cu.MemFree(loan->address);
            let_go(loan);
        } else {
            link = &loan->next;
        }
    }
}

void workspace_trim(struct context *context)
{
    pthread_mutex_lock(&context->workspace_lock);
    if (context->workspaces)
        free_loans(context->workspaces, false);
    pthread_mutex_unlock(&context->workspace_lock);
}

void workspace_release_all(struct context *context)
{
    if (!context->workspaces)
        return;
    free_loans(context->workspaces, true);
    if (context->workspaces->pool)
        cu.MemPoolDestroy(context->workspaces->pool);
    free(context->workspaces);
    context->workspaces = NULL;
}
