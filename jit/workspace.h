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

/* For a stream of our own that is about to be destroyed. */
void workspace_forget(struct context *context, CUstream stream);

/* Frees what destroyed graphs have left behind. May block. */
void workspace_trim(struct context *context);

/* The context must be current and idle. */
void workspace_release_all(struct context *context);

#endif
