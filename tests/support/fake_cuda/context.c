/* Contexts, and each thread's stack of them. */
#include "tests/support/fake_cuda/internal.h"

enum { STACK_SIZE = 16, DEFAULT_LOCAL_BYTES = 1024 };

static _Thread_local CUcontext stack[STACK_SIZE];
static _Thread_local int depth;
static CUcontext primaries[MOST_DEVICES];
static unsigned long long last_id;
static bool kernel_spins;

void contexts_restart(void)
{
    depth = 0;
    kernel_spins = false;
    for (int i = 0; i < MOST_DEVICES; i++)
        primaries[i] = NULL;
}

static void begin_life(CUcontext context)
{
    context->id = ++last_id;
    context->stack_bytes = DEFAULT_LOCAL_BYTES;
    context->legacy_stream = stream_create(context, true);
}

CUcontext fake_context_create(CUdevice device)
{
    LOCK();
    CUcontext context = object_create(FAKE_CONTEXT, sizeof *context, NULL, NULL);
    context->device = device;
    begin_life(context);
    return context;
}

void fake_primary_reset(CUdevice device)
{
    LOCK();
    objects_destroy_all(primaries[device]);
    begin_life(primaries[device]);
}

void fake_context_destroy(CUcontext context)
{
    LOCK();
    objects_destroy_all(context);
    object_destroy(context, FAKE_CONTEXT);
    depth -= depth > 0 && stack[depth - 1] == context;
}

void fake_set_spinning(bool spinning)
{
    LOCK();
    kernel_spins = spinning;
}

void context_wait(void)
{
    if (kernel_spins)
        misuse(CUDA_SUCCESS, "the call waits for a kernel that waits for the host");
}

void context_grow_stack(CUcontext context, size_t bytes)
{
    if (bytes <= context->stack_bytes)
        return;
    context_wait();
    context->stack_bytes = bytes;
}

int fake_context_depth(void)
{
    return depth;
}

CUresult context_require(CUcontext *context)
{
    if (depth == 0) {
        misuse(CUDA_SUCCESS, "no context is current");
        return CUDA_ERROR_INVALID_CONTEXT;
    }
    *context = stack[depth - 1];
    return object_check(*context, FAKE_CONTEXT);
}

CUresult fake_DevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    ENTER();
    CHECK(device_check(device));
    if (!primaries[device])
        primaries[device] = fake_context_create(device);
    *context = primaries[device];
    return CUDA_SUCCESS;
}

CUresult fake_CtxGetCurrent(CUcontext *context)
{
    ENTER();
    *context = depth > 0 ? stack[depth - 1] : NULL;
    return device_check(0);
}

CUresult fake_CtxSetCurrent(CUcontext context)
{
    ENTER();
    if (context)
        CHECK(object_check(context, FAKE_CONTEXT));
    depth -= depth > 0;
    if (context)
        stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult fake_CtxPushCurrent(CUcontext context)
{
    ENTER();
    CHECK(object_check(context, FAKE_CONTEXT));
    if (depth == STACK_SIZE)
        return misuse(CUDA_ERROR_INVALID_VALUE, "contexts are pushed and never popped");
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult fake_CtxPopCurrent(CUcontext *context)
{
    ENTER();
    if (depth == 0)
        return misuse(CUDA_ERROR_INVALID_CONTEXT, "the stack is empty");
    depth--;
    if (context)
        *context = stack[depth];
    return CUDA_SUCCESS;
}

CUresult fake_CtxGetDevice(CUdevice *device)
{
    ENTER();
    CUcontext context = NULL;
    CHECK(context_require(&context));
    *device = context->device;
    return CUDA_SUCCESS;
}

CUresult fake_CtxGetId(CUcontext context, unsigned long long *id)
{
    ENTER();
    CHECK(context ? object_check(context, FAKE_CONTEXT) : context_require(&context));
    *id = context->id;
    return CUDA_SUCCESS;
}

CUresult fake_CtxGetLimit(size_t *value, CUlimit limit)
{
    ENTER();
    CUcontext context = NULL;
    CHECK(context_require(&context));
    *value = context->stack_bytes;
    return limit == CU_LIMIT_STACK_SIZE ? CUDA_SUCCESS : CUDA_ERROR_UNSUPPORTED_LIMIT;
}

CUresult fake_CtxSetLimit(CUlimit limit, size_t value)
{
    ENTER();
    CUcontext context = NULL;
    CHECK(context_require(&context));
    if (limit != CU_LIMIT_STACK_SIZE)
        return CUDA_ERROR_UNSUPPORTED_LIMIT;
    context_wait();
    context->stack_bytes = value;
    return CUDA_SUCCESS;
}

CUresult fake_ProfilerStart(void)
{
    ENTER();
    CUcontext context = NULL;
    return context_require(&context);
}

CUresult fake_ProfilerStop(void)
{
    ENTER();
    CUcontext context = NULL;
    return context_require(&context);
}

CUresult fake_CtxSynchronize(void)
{
    ENTER();
    context_wait();
    CUcontext context = NULL;
    CHECK(context_require(&context));
    for (CUstream stream = NULL; (stream = object_next(FAKE_STREAM, stream));) {
        if (stream->object.context != context)
            continue;
        if (stream->capture)
            return capture_forbid(stream);
        stream->waits++;
    }
    return CUDA_SUCCESS;
}
