#include "jit/context.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "jit/module.h"
#include "jit/workspace.h"

/* Where a context is kept. The list is read with no lock, so a place is never freed, only reused.
 *
 * The driver tells nobody that a context has been destroyed, and its handle may not be used to ask.
 * It is known to be gone once another context has its handle, or its marker has been freed. */
struct place {
    struct context context;
    atomic_ullong key; /* 1 + the context's id, which no other ever has; 0 while vacant */
    CUcontext handle;
    CUdeviceptr marker; /* a byte that the context owns; 0 for none */
    unsigned long long marker_id;
    struct place *next;
};

static _Atomic(struct place *) places;
static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t sweeping = PTHREAD_MUTEX_INITIALIZER; /* guards markers and vacating */

static struct place *find_place(unsigned long long key)
{
    struct place *place = places;
    while (place && place->key != key)
        place = place->next;
    return place;
}

static struct context *find(unsigned long long id)
{
    return (struct context *)find_place(id + 1);
}

/* `adding` is held, and the context is current. */
static status add(CUcontext handle, unsigned long long id, struct context **added)
{
    static unsigned long long last_serial;
    struct context described = {.serial = ++last_serial};
    TRY(CU(CtxGetDevice, &described.device));
    TRY(target_from_device(described.device, &described.target));
    TRY(target_apply_environment(&described.target));
    struct place *place = find_place(0);
    if (!place) {
        place = calloc(1, sizeof *place);
        if (!place)
            return FAIL_MEMORY();
        place->next = places;
        places = place;
    }
    *added = &place->context;
    place->context = described;
    pthread_mutex_init(&place->context.racing, NULL);
    pthread_mutex_init(&place->context.module_lock, NULL);
    pthread_mutex_init(&place->context.workspace_lock, NULL);
    place->handle = handle;
    place->key = id + 1;
    return STATUS_OK;
}

static status identify(CUcontext handle, struct context **context)
{
    unsigned long long id = 0;
    TRY(CU(CtxGetId, handle, &id));
    *context = find(id);
    if (*context)
        return STATUS_OK;
    pthread_mutex_lock(&adding);
    *context = find(id);
    status outcome = *context ? STATUS_OK : add(handle, id, context);
    pthread_mutex_unlock(&adding);
    return outcome;
}

/* As the CUDA runtime does, this keeps the primary context for the life of the process. */
static status bind_primary(CUcontext *handle)
{
    CUdevice device = 0;
    TRY(CU(DeviceGet, &device, 0));
    TRY(CU(DevicePrimaryCtxRetain, handle, device));
    return CU(CtxSetCurrent, *handle);
}

status context_enter(CUstream stream, struct scope *scope)
{
    *scope = (struct scope){0};
    CUcontext current = NULL;
    TRY(driver_load());
    TRY(CU(CtxGetCurrent, &current));

    CUcontext wanted = current;
    if (stream && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD) {
        TRY(CU(StreamGetCtx, stream, &wanted));
        if (wanted != current) {
            TRY(CU(CtxPushCurrent, wanted));
            scope->pushed = true;
        }
    } else if (!current) {
        TRY(bind_primary(&wanted));
    }

    status outcome = identify(wanted, &scope->context);
    if (outcome != STATUS_OK)
        context_leave(scope);
    return outcome;
}

void context_leave(const struct scope *scope)
{
    CUcontext popped = NULL;
    if (scope->pushed)
        cu.CtxPopCurrent(&popped);
}

/* `sweeping` is held. */
static void vacate(struct place *place, bool alive)
{
    struct context *context = &place->context;
    struct attachment *attachment = context->attachment;
    if (attachment)
        attachment->release(attachment);
    if (alive)
        workspace_release_all(context);
    else
        workspace_release_orphans(context);
    module_release_all(context, alive);
    if (alive && place->marker)
        cu.MemFree(place->marker);
    place->marker = 0;
    pthread_mutex_destroy(&context->racing);
    pthread_mutex_destroy(&context->module_lock);
    pthread_mutex_destroy(&context->workspace_lock);
    place->key = 0;
}

static bool has_lost_marker(const struct place *place)
{
    if (!place->marker)
        return false;
    unsigned long long id = 0;
    CUresult result = cu.PointerGetAttribute(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID, place->marker);
    return result == CUDA_SUCCESS ? id != place->marker_id : result == CUDA_ERROR_INVALID_VALUE;
}

static bool ask_current(CUcontext *handle, unsigned long long *id)
{
    return places && cu.CtxGetCurrent(handle) == CUDA_SUCCESS && *handle &&
           cu.CtxGetId(*handle, id) == CUDA_SUCCESS;
}

/* `sweeping` is held. Returns how many places stay taken. */
static int sweep(void)
{
    CUcontext handle = NULL;
    unsigned long long id = 0;
    if (!ask_current(&handle, &id))
        return 0;
    int kept = 0;
    for (struct place *place = places; place; place = place->next) {
        unsigned long long key = place->key;
        if (key && key != id + 1 && (place->handle == handle || has_lost_marker(place)))
            vacate(place, false);
        else
            kept += key != 0;
    }
    return kept;
}

static void mark(struct place *place)
{
    CUdeviceptr marker = 0;
    if (place->marker || cu.MemAlloc(&marker, 1) != CUDA_SUCCESS)
        return;
    if (cu.PointerGetAttribute(&place->marker_id, CU_POINTER_ATTRIBUTE_BUFFER_ID, marker) ==
        CUDA_SUCCESS)
        place->marker = marker;
    else
        cu.MemFree(marker);
}

/* Before a context's first load, which may block anyway. A context that is alone gets no marker,
 * so most programs pay nothing, and only one context can be destroyed unnoticed. */
static void move_in(struct place *place)
{
    CUstreamCaptureMode mode = capture_relax();
    pthread_mutex_lock(&sweeping);
    if (sweep() > 1)
        mark(place);
    pthread_mutex_unlock(&sweeping);
    capture_restore(mode);
}

status context_function(struct context *context, const struct binary *binary, const char *name,
                        CUfunction *function)
{
    *function = module_find(context, binary, name);
    if (*function)
        return STATUS_OK;
    if (!binary->cubin)
        return FAIL(STATUS_NOT_CACHED, "the function %s is not loaded", name);
    if (!context->modules)
        move_in((struct place *)context);
    return module_load(context, binary, name, function);
}

struct context *context_current(void)
{
    CUcontext handle = NULL;
    unsigned long long id = 0;
    return ask_current(&handle, &id) ? find(id) : NULL;
}

void context_release(struct context *context)
{
    pthread_mutex_lock(&sweeping);
    vacate((struct place *)context, true);
    pthread_mutex_unlock(&sweeping);
}

void context_sweep(void)
{
    pthread_mutex_lock(&sweeping);
    sweep();
    pthread_mutex_unlock(&sweeping);
}
