/* Attention's public calls. */
#include <math.h>

#include "host/attention/arguments.h"
#include "host/public.h"

void jit_attention_args_init(jit_attention_args *args, size_t size)
{
    const jit_attention_args defaults = {.size = size, .batch = 1, .heads = 1, .scale = NAN};
    public_init(args, size, &defaults, sizeof defaults);
}

/* Given `bytes`, it only asks for the workspace's size. */
static status attend(const jit_attention_args *args, CUstream stream, size_t *bytes)
{
    struct problem problem;
    struct attention_call call;
    bool needed = false;
    TRY(attention_canonical(args, &problem, &call, &needed));
    if (!needed)
        return STATUS_OK;
    const struct call_options options =
        public_options(args->tune, args->workspace, args->workspace_bytes, stream);
    return bytes ? dispatch_workspace(&problem, &options, bytes)
                 : dispatch(&problem, &call, &options);
}

jit_status jit_attention(const jit_attention_args *args, struct CUstream_st *stream)
{
    return publish(attend(args, stream, NULL));
}

jit_status jit_attention_workspace(const jit_attention_args *args, struct CUstream_st *stream,
                                   size_t *bytes)
{
    if (!bytes)
        return publish(FAIL(STATUS_INVALID, "bytes is NULL"));
    *bytes = 0;
    return publish(attend(args, stream, bytes));
}
