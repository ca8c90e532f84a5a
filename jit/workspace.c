#include "jit/workspace.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "jit/counters.h"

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

/* Memory that a stream keeps from call to call. Nothing tells us when a stream is destroyed, so
 * only so many get one; the others draw on the pool for each call. */
enum { LEASES = 16 };

struct lease {
    atomic_ullong holder;   /* the stream's id plus one; 0 if free */
    pthread_mutex_t in_use; /* threads may share a stream, and a call may be two kernels */
    CUdeviceptr address;
    size_t bytes;
};

struct workspaces {
    CUmemoryPool pool; /* for calls outside a capture */
    struct lease leases[LEASES];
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
    CUmemoryPool made = NULL;
    TRY(CU(MemPoolCreate, &made, &properties));
    status outcome =
        CU(MemPoolSetAttribute, made, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep_everything);
    /* Otherwise the driver may make one of the caller's streams wait for another. */
    if (outcome == STATUS_OK)
        outcome = CU(MemPoolSetAttribute, made, CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES,
                     &never);
    if (outcome == STATUS_OK)
        *pool = made;
    else
        cu.MemPoolDestroy(made);
    return outcome;
}

/* A call may not wait to free the loans that it has outgrown. Once needs are seen to grow, loans
 * come in powers of two, so that the smaller ones add up to little. */
static size_t loan_size(const struct workspaces *workspaces, size_t bytes)
{
    const struct loan *smaller = workspaces->loans;
    while (smaller && smaller->bytes >= bytes)
        smaller = smaller->next;
    size_t power = 1;
    while (power < bytes && power <= SIZE_MAX / 2)
        power *= 2;
    return smaller && power > bytes ? power : bytes;
}

static status find_spare_loan(struct workspaces *workspaces, size_t bytes, struct loan **found)
{
    for (*found = workspaces->loans; *found; *found = (*found)->next)
        if ((*found)->holders == 1 && (*found)->bytes >= bytes)
            return STATUS_OK;

    struct loan *loan = calloc(1, sizeof *loan);
    if (!loan)
        return FAIL_MEMORY();
    loan->bytes = loan_size(workspaces, bytes);
    status outcome = CU(MemAlloc, &loan->address, loan->bytes);
    if (outcome == STATUS_NO_MEMORY && loan->bytes > bytes) {
        loan->bytes = bytes;
        outcome = CU(MemAlloc, &loan->address, bytes);
    }
    if (outcome != STATUS_OK) {
        free(loan);
        return outcome;
    }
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

/* A call's request, and where its stream stands. */
struct need {
    size_t bytes;
    CUstreamCaptureStatus capturing;
    cuuint64_t capture;
    CUgraph graph;
    unsigned long long holder;
};

static struct lease *find_lease(struct workspaces *workspaces, unsigned long long holder)
{
    for (int i = 0; workspaces && i < LEASES; i++)
        if (workspaces->leases[i].holder == holder)
            return &workspaces->leases[i];
    return NULL;
}

static status create_workspaces(struct context *context)
{
    struct workspaces *workspaces = calloc(1, sizeof *workspaces);
    if (!workspaces)
        return FAIL_MEMORY();
    for (int i = 0; i < LEASES; i++)
        pthread_mutex_init(&workspaces->leases[i].in_use, NULL);
    context->workspaces = workspaces;
    return STATUS_OK;
}

/* In the stream's order, so that calls already queued keep the old memory. */
static status grow_lease(struct lease *lease, CUmemoryPool pool, CUstream stream, size_t bytes)
{
    CUdeviceptr old = lease->address;
    CUdeviceptr larger = 0;
    TRY(CU(MemAllocFromPoolAsync, &larger, bytes, pool, stream));
    lease->address = larger;
    lease->bytes = bytes;
    return old ? CU(MemFreeAsync, old, stream) : STATUS_OK;
}

/* The workspace lock is held. */
static status allocate(struct context *context, const struct need *need,
                       struct workspace *workspace)
{
    if (!context->workspaces)
        TRY(create_workspaces(context));
    struct workspaces *workspaces = context->workspaces;
    if (need->capturing == CU_STREAM_CAPTURE_STATUS_ACTIVE)
        return lend(workspaces, workspace->stream, need->capture, need->graph, need->bytes,
                    &workspace->address);

    if (!workspaces->pool)
        TRY(create_pool(context->device, &workspaces->pool));
    struct lease *lease = find_lease(workspaces, need->holder);
    if (!lease)
        lease = find_lease(workspaces, 0);
    if (!lease) {
        TRY(CU(MemAllocFromPoolAsync, &workspace->address, need->bytes, workspaces->pool,
               workspace->stream));
        workspace->pooled = true;
        return STATUS_OK;
    }

    pthread_mutex_lock(&lease->in_use);
    lease->holder = need->holder;
    status outcome = lease->bytes < need->bytes
                         ? grow_lease(lease, workspaces->pool, workspace->stream, need->bytes)
                         : STATUS_OK;
    if (outcome == STATUS_OK)
        *workspace = (struct workspace){lease->address, workspace->stream, lease};
    else
        pthread_mutex_unlock(&lease->in_use);
    return outcome;
}

static bool reuse_lease(struct context *context, const struct need *need,
                        struct workspace *workspace)
{
    struct lease *lease = find_lease(context->workspaces, need->holder);
    if (!lease)
        return false;
    pthread_mutex_lock(&lease->in_use);
    if (lease->bytes < need->bytes) {
        pthread_mutex_unlock(&lease->in_use);
        return false;
    }
    *workspace = (struct workspace){lease->address, workspace->stream, lease};
    return true;
}

status workspace_take(struct context *context, CUstream stream, size_t bytes,
                      struct workspace *workspace)
{
    *workspace = (struct workspace){.stream = stream};
    struct need need = {.bytes = bytes};
    TRY(CU(StreamGetCaptureInfo, stream, &need.capturing, &need.capture, &need.graph, NULL, NULL));
    if (need.capturing == CU_STREAM_CAPTURE_STATUS_INVALIDATED)
        return FAIL(STATUS_DRIVER, "the stream's capture has already failed");
    /* Asking for its id would break a stream's capture. */
    if (need.capturing == CU_STREAM_CAPTURE_STATUS_NONE) {
        TRY(CU(StreamGetId, stream, &need.holder));
        need.holder++;
        if (reuse_lease(context, &need, workspace))
            return STATUS_OK;
    }

    char earlier_failure[FAILURE_TEXT_SIZE];
    failure_save(earlier_failure);
    CUstreamCaptureMode mode = capture_relax();
    pthread_mutex_lock(&context->workspace_lock);
    status outcome = allocate(context, &need, workspace);
    pthread_mutex_unlock(&context->workspace_lock);
    capture_restore(mode);
    if (outcome != STATUS_OK && outcome != STATUS_NO_MEMORY)
        return outcome;
    failure_set("%s", earlier_failure);
    if (outcome == STATUS_NO_MEMORY) {
        workspace->address = 0;
        counter_add(COUNTER_FALLBACKS);
    }
    return STATUS_OK;
}

status workspace_give_back(const struct workspace *workspace, status outcome)
{
    if (workspace->lease)
        pthread_mutex_unlock(&workspace->lease->in_use);
    if (!workspace->pooled)
        return outcome;
    CUstreamCaptureMode mode = capture_relax();
    CUresult freed = cu.MemFreeAsync(workspace->address, workspace->stream);
    capture_restore(mode);
    return outcome == STATUS_OK ? driver_check(freed, "cuMemFreeAsync") : outcome;
}

static status find_pool(struct context *context, CUmemoryPool *pool)
{
    if (!context->workspaces)
        TRY(create_workspaces(context));
    struct workspaces *workspaces = context->workspaces;
    if (!workspaces->pool)
        TRY(create_pool(context->device, &workspaces->pool));
    *pool = workspaces->pool;
    return STATUS_OK;
}

static status pass_through(CUmemoryPool pool, size_t bytes, CUstream stream)
{
    CUdeviceptr address = 0;
    TRY(CU(MemAllocFromPoolAsync, &address, bytes, pool, stream));
    TRY(CU(MemFreeAsync, address, stream));
    return CU(StreamSynchronize, stream);
}

status workspace_reserve(struct context *context, size_t bytes)
{
    CUmemoryPool pool = NULL;
    CUstream stream = NULL;
    pthread_mutex_lock(&context->workspace_lock);
    status outcome = find_pool(context, &pool);
    pthread_mutex_unlock(&context->workspace_lock);
    TRY(outcome);
    TRY(CU(StreamCreate, &stream, CU_STREAM_NON_BLOCKING));
    outcome = pass_through(pool, bytes, stream);
    cu.StreamDestroy(stream);
    return outcome == STATUS_NO_MEMORY ? STATUS_OK : outcome;
}

static void end_lease(struct lease *lease, CUstream stream)
{
    if (lease->address)
        cu.MemFreeAsync(lease->address, stream);
    lease->address = 0;
    lease->bytes = 0;
    lease->holder = 0;
}

void workspace_forget(struct context *context, CUstream stream)
{
    unsigned long long id = 0;
    if (cu.StreamGetId(stream, &id) != CUDA_SUCCESS)
        return;
    pthread_mutex_lock(&context->workspace_lock);
    struct lease *lease = find_lease(context->workspaces, id + 1);
    if (lease)
        end_lease(lease, stream);
    pthread_mutex_unlock(&context->workspace_lock);
}

static void free_loans(struct loan *loans)
{
    for (struct loan *loan = loans, *next; loan; loan = next) {
        next = loan->next;
        cu.MemFree(loan->address);
        let_go(loan);
    }
}

/* Moves the loans that no graph holds to a list of their own. The workspace lock is held. */
static struct loan *unlink_spare_loans(struct workspaces *workspaces)
{
    struct loan *spare = NULL;
    for (struct loan **link = &workspaces->loans; *link;) {
        struct loan *loan = *link;
        if (loan->holders == 1) {
            *link = loan->next;
            loan->next = spare;
            spare = loan;
        } else {
            link = &loan->next;
        }
    }
    return spare;
}

void workspace_trim(struct context *context)
{
    pthread_mutex_lock(&context->workspace_lock);
    struct loan *spare = context->workspaces ? unlink_spare_loans(context->workspaces) : NULL;
    pthread_mutex_unlock(&context->workspace_lock);
    /* cuMemFree can wait for the device, and warm calls may need the lock. */
    free_loans(spare);
}

static void free_workspaces(struct context *context)
{
    struct workspaces *workspaces = context->workspaces;
    for (int i = 0; i < LEASES; i++)
        pthread_mutex_destroy(&workspaces->leases[i].in_use);
    if (workspaces->pool)
        cu.MemPoolDestroy(workspaces->pool);
    free(workspaces);
    context->workspaces = NULL;
}

void workspace_release_all(struct context *context)
{
    struct workspaces *workspaces = context->workspaces;
    if (!workspaces)
        return;
    free_loans(workspaces->loans);
    /* The holders may be gone, and the context is idle. */
    for (int i = 0; i < LEASES; i++)
        end_lease(&workspaces->leases[i], NULL);
    free_workspaces(context);
}

void workspace_release_orphans(struct context *context)
{
    struct workspaces *workspaces = context->workspaces;
    if (!workspaces)
        return;
    for (struct loan *loan = workspaces->loans, *next; loan; loan = next) {
        next = loan->next;
        let_go(loan);
    }
    for (int i = 0; i < LEASES; i++) {
        /* An address that is no longer our pool's may be the program's by now. */
        CUdeviceptr address = workspaces->leases[i].address;
        CUmemoryPool pool = NULL;
        if (address &&
            cu.PointerGetAttribute(&pool, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, address) ==
                CUDA_SUCCESS &&
            pool == workspaces->pool)
            cu.MemFree(address);
    }
    free_workspaces(context);
}
