/* Device memory for one call's intermediate results. It belongs to the call's stream or, in a
 * capture, to the graph for as long as that lives. */
#ifndef JIT_WORKSPACE_H
#define JIT_WORKSPACE_H

#include "jit/context.h"

struct lease;

struct workspace {
    CUdeviceptr address; /* 0 if the GPU has no room: the caller must then do without */
    CUstream stream;
    struct lease *lease; /* if the stream keeps the memory */
    bool pooled;         /* if it goes back to the pool */
};

/* The contents are whatever an earlier call left. Queue the kernels on the same stream, then give
 * it back. Once a stream has enough, this allocates nothing. */
status workspace_take(struct context *context, CUstream stream, size_t bytes,
                      struct workspace *workspace);

/* Returns `outcome`, the launch's, unless that is STATUS_OK and giving back fails. */
status workspace_give_back(const struct workspace *workspace, status outcome);

/* Makes the pool, and leaves that many bytes in it for the first stream that wants them. May block.
 * With no room on the GPU it does nothing. The thread's capture mode must be relaxed. */
status workspace_reserve(struct context *context, size_t bytes);

/* For a stream of our own that is about to be destroyed. May block. */
void workspace_forget(struct context *context, CUstream stream);

/* Frees what destroyed graphs have left behind. May block. */
void workspace_trim(struct context *context);

/* The context must be current and idle. */
void workspace_release_all(struct context *context);

/* For a context that has been destroyed: a pool and its memory belong to the device, and stay. */
void workspace_release_orphans(struct context *context);

#endif
