/* Streams and events. Work runs as it is queued, but counts as done only once it was waited for. */
#include "tests/support/fake_cuda/internal.h"

struct CUevent_st {
    struct object object;
    bool timed;
    CUstream stream; /* NULL until it is recorded */
    long waits;      /* the stream's, at that time */
    double ns;
};

CUstream stream_create(CUcontext context, bool blocking)
{
    static unsigned long long next_id;
    CUstream stream = object_create(FAKE_STREAM, sizeof *stream, context, NULL);
    stream->id = next_id++;
    stream->blocking = blocking;
    return stream;
}

bool stream_is_default(CUstream stream)
{
    return stream->thread != 0 || stream == stream->object.context->legacy_stream;
}

static CUstream per_thread_stream(CUcontext context)
{
    /* A pthread_t would not do: a new thread may get that of one that has ended. */
    static _Thread_local long this_thread;
    static long threads;
    if (this_thread == 0)
        this_thread = ++threads;

    for (CUstream stream = NULL; (stream = object_next(FAKE_STREAM, stream));)
        if (stream->thread == this_thread && stream->object.context == context)
            return stream;
    CUstream stream = stream_create(context, true);
    stream->thread = this_thread;
    return stream;
}

CUresult stream_resolve(CUstream *stream)
{
    if (*stream && *stream != CU_STREAM_LEGACY && *stream != CU_STREAM_PER_THREAD)
        return object_check(*stream, FAKE_STREAM);
    CUcontext context = NULL;
    CHECK(context_require(&context));
    *stream = *stream == CU_STREAM_PER_THREAD ? per_thread_stream(context) : context->legacy_stream;
    return CUDA_SUCCESS;
}

CUresult stream_use(CUstream *stream)
{
    CHECK(stream_resolve(stream));
    CUstream capturing = capture_blocking_legacy(*stream);
    if (capturing)
        return capture_forbid(capturing);
    if ((*stream)->capture && (*stream)->invalidated)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    return CUDA_SUCCESS;
}

void fake_set_busy(CUstream stream, bool busy)
{
    LOCK();
    if (stream_resolve(&stream) == CUDA_SUCCESS)
        stream->busy = busy;
}

CUresult fake_StreamCreate(CUstream *stream, unsigned flags)
{
    ENTER();
    CUcontext context = NULL;
    CHECK(context_require(&context));
    *stream = stream_create(context, !(flags & CU_STREAM_NON_BLOCKING));
    return CUDA_SUCCESS;
}

CUresult fake_StreamDestroy(CUstream stream)
{
    ENTER();
    CHECK(object_check(stream, FAKE_STREAM));
    if (stream->capture)
        misuse(CUDA_SUCCESS, "the stream is still capturing");
    return object_destroy(stream, FAKE_STREAM);
}

static CUresult wait_for(CUstream stream, bool only_asking)
{
    CHECK(stream_use(&stream));
    if (stream->capture)
        return capture_forbid(stream);
    CHECK(capture_check_unsafe());
    if (only_asking && stream->busy)
        return CUDA_ERROR_NOT_READY;
    stream->waits++;
    return CUDA_SUCCESS;
}

CUresult fake_StreamQuery(CUstream stream)
{
    ENTER();
    return wait_for(stream, true);
}

CUresult fake_StreamSynchronize(CUstream stream)
{
    ENTER();
    return wait_for(stream, false);
}

CUresult fake_StreamGetId(CUstream stream, unsigned long long *id)
{
    ENTER();
    CHECK(stream_resolve(&stream));
    if (stream->capture)
        return capture_forbid(stream);
    *id = stream->id;
    return CUDA_SUCCESS;
}

CUresult fake_StreamGetCtx(CUstream stream, CUcontext *context)
{
    ENTER();
    CHECK(stream_resolve(&stream));
    *context = stream->object.context;
    return CUDA_SUCCESS;
}

CUresult fake_EventCreate(CUevent *event, unsigned flags)
{
    ENTER();
    CUcontext context = NULL;
    CHECK(context_require(&context));
    *event = object_create(FAKE_EVENT, sizeof **event, context, NULL);
    (*event)->timed = !(flags & CU_EVENT_DISABLE_TIMING);
    return CUDA_SUCCESS;
}

CUresult fake_EventDestroy(CUevent event)
{
    ENTER();
    return object_destroy(event, FAKE_EVENT);
}

CUresult fake_EventRecord(CUevent event, CUstream stream)
{
    ENTER();
    CHECK(object_check(event, FAKE_EVENT));
    CHECK(stream_use(&stream));
    if (event->object.context != stream->object.context)
        return misuse(CUDA_ERROR_INVALID_HANDLE, "the event is from another context");
    event->stream = stream->capture ? NULL : stream;
    event->waits = stream->waits;
    event->ns = clock_ns();
    return CUDA_SUCCESS;
}

static CUresult check_timed(CUevent event)
{
    CHECK(object_check(event, FAKE_EVENT));
    if (!event->timed || !event->stream)
        return misuse(CUDA_ERROR_INVALID_HANDLE, "the event holds no time");
    if (event->waits == event->stream->waits)
        return misuse(CUDA_ERROR_NOT_READY, "nothing has waited for the event");
    return CUDA_SUCCESS;
}

CUresult fake_EventElapsedTime(float *milliseconds, CUevent start, CUevent end)
{
    ENTER();
    CHECK(check_timed(start));
    CHECK(check_timed(end));
    *milliseconds = (float)((end->ns - start->ns) / 1e6);
    return CUDA_SUCCESS;
}
