/* Contexts, and each thread's stack of them. */
#include "tests/support/fake_cuda/internal.h"

enum { STACK_SIZE = 16 };

static _Thread_local CUcontext stack[STACK_SIZE];
static _Thread_local int depth;
static CUcontext primaries[MOST_DEVICES];
static unsigned long long last_id;

void contexts_restart(void)
{
    depth = 0;
    for (int i = 0; i < MOST_DEVICES; i++)
        primaries[i] = NULL;
}

static void begin_life(CUcontext context)
{
    context->id = ++last_id;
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

CUresult fake_CtxSynchronize(void)
{
    ENTER();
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
