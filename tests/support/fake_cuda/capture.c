/* Stream capture, and the calls that it forbids. */
#include "tests/support/fake_cuda/internal.h"

static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
static cuuint64_t last_capture_id;

CUresult capture_forbid(CUstream stream)
{
    stream->invalidated = true;
    return misuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the call ruins a capture");
}

CUresult capture_check_unsafe(void)
{
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return CUDA_SUCCESS;
    for (CUstream stream = NULL; (stream = object_next(FAKE_STREAM, stream));) {
        if (!stream->capture || stream->capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
            continue;
        bool both_global = thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                           stream->capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
        if (both_global || pthread_equal(stream->capture_thread, pthread_self()))
            return capture_forbid(stream);
    }
    return CUDA_SUCCESS;
}

CUstream capture_blocking_legacy(CUstream stream)
{
    CUcontext context = stream->object.context;
    if (stream != context->legacy_stream)
        return NULL;
    for (CUstream other = NULL; (other = object_next(FAKE_STREAM, other));)
        if (other->capture && other->blocking && other->object.context == context)
            return other;
    return NULL;
}

CUresult fake_ThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    ENTER();
    CUstreamCaptureMode previous = thread_mode;
    thread_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

CUresult fake_StreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
    ENTER();
    CHECK(stream_resolve(&stream));
    if (stream == stream->object.context->legacy_stream)
        return misuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the default stream cannot capture");
    if (stream->capture)
        return misuse(CUDA_ERROR_ILLEGAL_STATE, "the stream is capturing already");
    stream->capture = graph_create(stream->object.context);
    stream->capture_id = ++last_capture_id;
    stream->capture_mode = mode;
    stream->capture_thread = pthread_self();
    stream->invalidated = false;
    return CUDA_SUCCESS;
}

/* The capture ends even if the call fails. */
CUresult fake_StreamEndCapture(CUstream stream, CUgraph *graph)
{
    LOCK();
    CUresult result = call_begin(__func__);
    CHECK(stream_resolve(&stream));
    if (!stream->capture)
        return misuse(CUDA_ERROR_ILLEGAL_STATE, "the stream is not capturing");
    if (stream->capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
        !pthread_equal(stream->capture_thread, pthread_self()))
        return misuse(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "another thread began the capture");
    if (stream->invalidated)
        result = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    if (result != CUDA_SUCCESS)
        object_destroy(stream->capture, FAKE_GRAPH);
    *graph = result == CUDA_SUCCESS ? stream->capture : NULL;
    stream->capture = NULL;
    return result;
}

static CUresult describe(CUstream *stream, CUstreamCaptureStatus *state)
{
    CHECK(stream_resolve(stream));
    if (capture_blocking_legacy(*stream))
        return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    *state = CU_STREAM_CAPTURE_STATUS_NONE;
    if ((*stream)->capture)
        *state = (*stream)->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                        : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    return CUDA_SUCCESS;
}

CUresult fake_StreamIsCapturing(CUstream stream, CUstreamCaptureStatus *state)
{
    ENTER();
    return describe(&stream, state);
}

CUresult fake_StreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *state, cuuint64_t *id,
                                   CUgraph *graph, const CUgraphNode **dependencies, size_t *count)
{
    ENTER();
    CHECK(describe(&stream, state));
    if (*state != CU_STREAM_CAPTURE_STATUS_ACTIVE)
        return CUDA_SUCCESS;
    if (id)
        *id = stream->capture_id;
    if (graph)
        *graph = stream->capture;
    if (dependencies)
        *dependencies = NULL;
    if (count)
        *count = 0;
    return CUDA_SUCCESS;
}
