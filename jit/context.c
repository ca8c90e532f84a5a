#include "jit/context.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "jit/workspace.h"

struct module {
    struct digest recipe;
    char compiler[COMPILER_VERSION_SIZE];
    CUmodule handle;
    struct module *next;
};

/* Read with no lock: a context is whole before it is linked in, and leaves only in jit_release. */
static _Atomic(struct context *) contexts;
static pthread_mutex_t contexts_lock = PTHREAD_MUTEX_INITIALIZER;

static struct context *find(unsigned long long id)
{
    struct context *context = atomic_load_explicit(&contexts, memory_order_acquire);
    while (context && context->id != id)
        context = context->next;
    return context;
}

/* The lock is held, and the context is current. */
static status add(unsigned long long id, struct context **added)
{
    struct context described = {.id = id, .next = contexts};
    TRY(CU(CtxGetDevice, &described.device));
    TRY(target_from_device(described.device, &described.target));
    TRY(target_apply_environment(&described.target));
    struct context *context = malloc(sizeof *context);
    if (!context)
        return FAIL_MEMORY();
    *context = described;
    pthread_mutex_init(&context->planning, NULL);
    pthread_mutex_init(&context->module_lock, NULL);
    pthread_mutex_init(&context->workspace_lock, NULL);
    contexts = *added = context;
    return STATUS_OK;
}

static status identify(CUcontext handle, struct context **context)
{
    unsigned long long id = 0;
    TRY(CU(CtxGetId, handle, &id));
    *context = find(id);
    if (*context)
        return STATUS_OK;
    pthread_mutex_lock(&contexts_lock);
    *context = find(id);
    status outcome = *context ? STATUS_OK : add(id, context);
    pthread_mutex_unlock(&contexts_lock);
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

static status load_ptx(const struct binary *binary, CUmodule *handle)
{
    char *ptx = binary_stored_ptx(binary);
    if (!ptx)
        return FAIL(STATUS_NOT_CACHED, "JITGEMM_ARCH needs a kernel's PTX, which has left the "
                                       "cache: after jit_release it is compiled again");
    CUresult result = cu.ModuleLoadData(handle, ptx);
    free(ptx);
    if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
        return FAIL(STATUS_DRIVER,
                    "JITGEMM_ARCH loads PTX, and this driver is too old for that of NVRTC %s: name "
                    "an older one in JITGEMM_NVRTC, and use a new cache",
                    binary->compiler);
    return driver_check(result, "cuModuleLoadData");
}

/* The module lock is held. */
static status find_module(struct context *context, const struct binary *binary, CUmodule *handle)
{
    struct module *module = context->modules;
    while (module && (strcmp(module->recipe.hex, binary->recipe.hex) != 0 ||
                      strcmp(module->compiler, binary->compiler) != 0))
        module = module->next;
    if (module) {
        *handle = module->handle;
        return STATUS_OK;
    }

    module = malloc(sizeof *module);
    if (!module)
        return FAIL_MEMORY();
    status outcome = context->target.through_ptx ? load_ptx(binary, handle)
                                                 : CU(ModuleLoadData, handle, binary->cubin);
    if (outcome != STATUS_OK) {
        free(module);
        return outcome;
    }
    *module =
        (struct module){.recipe = binary->recipe, .handle = *handle, .next = context->modules};
    memcpy(module->compiler, binary->compiler, sizeof module->compiler);
    context->modules = module;
    return STATUS_OK;
}

status context_function(struct context *context, const struct binary *binary, const char *name,
                        CUfunction *function)
{
    CUmodule module = NULL;
    pthread_mutex_lock(&context->module_lock);
    status outcome = find_module(context, binary, &module);
    pthread_mutex_unlock(&context->module_lock);
    TRY(outcome);
    return CU(ModuleGetFunction, function, module, name);
}

struct context *context_current(void)
{
    CUcontext handle = NULL;
    unsigned long long id = 0;
    if (!contexts || cu.CtxGetCurrent(&handle) != CUDA_SUCCESS || !handle ||
        cu.CtxGetId(handle, &id) != CUDA_SUCCESS)
        return NULL;
    return find(id);
}

void context_release(struct context *context)
{
    pthread_mutex_lock(&contexts_lock);
    if (contexts == context)
        contexts = context->next;
    for (struct context *other = contexts; other; other = other->next)
        if (other->next == context)
            other->next = context->next;
    pthread_mutex_unlock(&contexts_lock);

    workspace_release_all(context);
    while (context->modules) {
        struct module *next = context->modules->next;
        cu.ModuleUnload(context->modules->handle);
        free(context->modules);
        context->modules = next;
    }
    pthread_mutex_destroy(&context->planning);
    pthread_mutex_destroy(&context->module_lock);
    pthread_mutex_destroy(&context->workspace_lock);
    free(context);
}
