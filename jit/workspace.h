/* Device memory for one call's intermediate results. It belongs to the stream while the call's
 * kernels run or, in a capture, to the graph for as long as that lives. */
#ifndef JIT_WORKSPACE_H
#define JIT_WORKSPACE_H

#include "jit/context.h"

struct workspace {
    CUdeviceptr address;
    bool pooled;
};

/* The contents are undefined. Queue the kernels on the same stream, then give it back. */
status workspace_take(struct context *context, CUstream stream, size_t bytes,
                      struct workspace *workspace);
status workspace_give_back(const struct workspace *workspace, CUstream stream);

/* Frees what destroyed graphs have left behind. May block. */
void workspace_trim(struct context *context);

/* The context must be current and idle. */
void workspace_release_all(struct context *context);

#endif
