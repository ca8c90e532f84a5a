#include "jit/workspace.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "jit/counters.h"
#include "jit/loans.h"

/* Memory that a stream keeps from call to call. Nothing tells us when a stream is destroyed, so
 * only so many get one; the others draw on the pool for each call. */
enum { LEASES = 16 };

struct lease {
    atomic_ullong holder;   /* the stream's id plus one; 0 if free */
    pthread_mutex_t in_use; /* threads may share a stream, and a call may be two kernels */
    CUdeviceptr address;
    size_t bytes;
    /* The first address, if it came from cuMemAlloc. Freeing that waits for the device, so it is
     * kept even once it is outgrown. */
    CUdeviceptr plain;
    unsigned long long plain_id; /* the driver's, which no other allocation ever has */
};

struct workspaces {
    CUmemoryPool pool; /* made by a preload, or when a lease grows or none is left */
    struct lease leases[LEASES];
    struct loan *loans;
};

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

/* The workspace lock is held. */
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

static status draw_on_pool(struct context *context, CUstream stream, size_t bytes,
                           CUdeviceptr *address)
{
    CUmemoryPool pool = NULL;
    TRY(find_pool(context, &pool));
    return CU(MemAllocFromPoolAsync, address, bytes, pool, stream);
}

/* The lease's memory if that is the pool's, or else 0. */
static CUdeviceptr pooled_part(const struct lease *lease)
{
    return lease->address != lease->plain ? lease->address : 0;
}

static status allocate_plain(struct lease *lease, size_t bytes)
{
    CUdeviceptr address = 0;
    TRY(CU(MemAlloc, &address, bytes));
    status outcome =
        CU(PointerGetAttribute, &lease->plain_id, CU_POINTER_ATTRIBUTE_BUFFER_ID, address);
    if (outcome != STATUS_OK) {
        cu.MemFree(address);
        return outcome;
    }
    lease->address = lease->plain = address;
    lease->bytes = bytes;
    return STATUS_OK;
}

/* A new pool takes milliseconds over its first allocation, so none is made for a lease's first
 * memory. Growth is in the stream's order, so that calls already queued keep the old memory. */
static status grow_lease(struct context *context, struct lease *lease, CUstream stream,
                         size_t bytes)
{
    if (!lease->address && !context->workspaces->pool)
        return allocate_plain(lease, bytes);
    CUdeviceptr old = pooled_part(lease);
    CUdeviceptr larger = 0;
    TRY(draw_on_pool(context, stream, bytes, &larger));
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
        return loans_lend(&workspaces->loans, workspace->stream, need->capture, need->graph,
                          need->bytes, &workspace->address);

    struct lease *lease = find_lease(workspaces, need->holder);
    if (!lease)
        lease = find_lease(workspaces, 0);
    if (!lease) {
        TRY(draw_on_pool(context, workspace->stream, need->bytes, &workspace->address));
        workspace->pooled = true;
        return STATUS_OK;
    }

    pthread_mutex_lock(&lease->in_use);
    lease->holder = need->holder;
    status outcome = lease->bytes < need->bytes
                         ? grow_lease(context, lease, workspace->stream, need->bytes)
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

/* Returns the plain memory, if any, for the caller to free once the stream is idle. */
static CUdeviceptr end_lease(struct lease *lease, CUstream stream)
{
    CUdeviceptr plain = lease->plain;
    if (pooled_part(lease))
        cu.MemFreeAsync(lease->address, stream);
    lease->address = lease->plain = 0;
    lease->bytes = 0;
    lease->holder = 0;
    return plain;
}

void workspace_forget(struct context *context, CUstream stream)
{
    unsigned long long id = 0;
    if (cu.StreamGetId(stream, &id) != CUDA_SUCCESS)
        return;
    pthread_mutex_lock(&context->workspace_lock);
    struct lease *lease = find_lease(context->workspaces, id + 1);
    CUdeviceptr plain = lease ? end_lease(lease, stream) : 0;
    pthread_mutex_unlock(&context->workspace_lock);
    if (plain) {
        cu.StreamSynchronize(stream);
        cu.MemFree(plain);
    }
}

void workspace_trim(struct context *context)
{
    pthread_mutex_lock(&context->workspace_lock);
    struct loan *spare =
        context->workspaces ? loans_unlink_spare(&context->workspaces->loans) : NULL;
    pthread_mutex_unlock(&context->workspace_lock);
    /* cuMemFree can wait for the device, and warm calls may need the lock. */
    loans_free(spare);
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
    loans_free(workspaces->loans);
    /* The holders may be gone, and the context is idle. */
    for (int i = 0; i < LEASES; i++) {
        CUdeviceptr plain = end_lease(&workspaces->leases[i], NULL);
        if (plain)
            cu.MemFree(plain);
    }
    free_workspaces(context);
}

/* An address that is no longer ours may be the program's by now. */
static void free_survivors(const struct lease *lease, CUmemoryPool ours)
{
    CUdeviceptr pooled = pooled_part(lease);
    CUmemoryPool pool = NULL;
    unsigned long long id = 0;
    if (pooled &&
        cu.PointerGetAttribute(&pool, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, pooled) ==
            CUDA_SUCCESS &&
        pool == ours)
        cu.MemFree(pooled);
    /* Plain memory goes with its context, unless that was a green one. */
    if (lease->plain &&
        cu.PointerGetAttribute(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID, lease->plain) == CUDA_SUCCESS &&
        id == lease->plain_id)
        cu.MemFree(lease->plain);
}

void workspace_release_orphans(struct context *context)
{
    struct workspaces *workspaces = context->workspaces;
    if (!workspaces)
        return;
    loans_abandon(workspaces->loans);
    for (int i = 0; i < LEASES; i++)
        free_survivors(&workspaces->leases[i], workspaces->pool);
    free_workspaces(context);
}
