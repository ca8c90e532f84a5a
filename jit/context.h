/* Our state in one CUDA context: its GPU, and the modules loaded into it. */
#ifndef JIT_CONTEXT_H
#define JIT_CONTEXT_H

#include <pthread.h>

#include "jit/binary.h"

struct module;
struct workspaces;

struct context {
    unsigned long long id; /* a handle comes back after a reset; an id never does */
    CUdevice device;
    struct target target;
    pthread_mutex_t planning; /* held through a cold call, so that one thread tunes at a time */
    pthread_mutex_t module_lock;
    struct module *modules;
    pthread_mutex_t workspace_lock; /* apart, because a load can be slow */
    _Atomic(struct workspaces *) workspaces;
    struct context *next;
};

struct scope {
    struct context *context;
    bool pushed;
};

/* Makes the stream's context current until context_leave. A default stream means the thread's
 * context; a thread with none is given device 0's primary context, and keeps it. */
status context_enter(CUstream stream, struct scope *scope);
void context_leave(const struct scope *scope);

/* Loads the binary into the context, which must be current, unless it is there already. Loading
 * waits for the context's running kernels. */
status context_function(struct context *context, const struct binary *binary, const char *name,
                        CUfunction *function);

/* The thread's current context, if the library has been used in it. Never loads the driver. */
struct context *context_current(void);

/* Unloads the modules and forgets the context, which must be current and idle. */
void context_release(struct context *context);

#endif
