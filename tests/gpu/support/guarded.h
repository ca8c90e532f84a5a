/* A caller's workspace: poisoned device memory between two guards. */
#ifndef TESTS_GPU_SUPPORT_GUARDED_H
#define TESTS_GPU_SUPPORT_GUARDED_H

#include "gpu.h"

struct guarded {
    CUdeviceptr address; /* aligned to 256 bytes, and to no more */
    size_t bytes;
};

struct guarded guarded_open(size_t bytes);

/* Whether anything between the guards was written. For this and guarded_close, the caller has
 * waited for the writers. */
bool guarded_was_used(const struct guarded *guarded);

/* Whether the guards were intact. Prints the reason if not. */
bool guarded_close(const struct guarded *guarded);

#endif
