/* Our state in one CUDA context: its GPU, and the modules loaded into it. */
#ifndef JIT_CONTEXT_H
#define JIT_CONTEXT_H

#include <pthread.h>

#include "jit/binary.h"

struct module;
struct workspaces;

/* The first member of what a layer above keeps for a context. */
struct attachment {
    void (*release)(struct attachment *self);
};

struct context {
    unsigned long long serial; /* from 1; never given again, even after context_release */
    CUdevice device;
    struct target target;
    pthread_mutex_t racing;      /* one thread tunes at a time */
    pthread_mutex_t module_lock; /* held through a load; reading the list needs none */
    _Atomic(struct module *) modules;
    pthread_mutex_t workspace_lock; /* apart, because a load can be slow */
    _Atomic(struct workspaces *) workspaces;
    _Atomic(struct attachment *) attachment;
};

struct scope {
    struct context *context;
    bool pushed;
};

/* Makes the stream's context current until context_leave. A default stream means the thread's
 * context; a thread with none is given device 0's primary context, and keeps it. */
status context_enter(CUstream stream, struct scope *scope);
void context_leave(const struct scope *scope);

/* Loads the function into the context, which must be current, unless it is there already. Loading
 * waits for the context's running kernels. For a binary whose cubin is NULL this never loads or
 * waits: it gives STATUS_NOT_CACHED instead. */
status context_function(struct context *context, const struct binary *binary, const char *name,
                        CUfunction *function);

/* The thread's current context, if the library has been used in it. Never loads the driver. */
struct context *context_current(void);

/* Unloads the modules and forgets the context, which must be current and idle. */
void context_release(struct context *context);

/* Frees what is held for contexts that are known to have been destroyed. May block. */
void context_sweep(void);

#endif
