/* The modules of one context, and the functions that have been loaded from them. */
#ifndef JIT_MODULE_H
#define JIT_MODULE_H

#include "jit/context.h"

/* NULL unless module_load has loaded it. Takes no lock. */
CUfunction module_find(struct context *context, const struct binary *binary, const char *name);

/* The context must be current. */
status module_load(struct context *context, const struct binary *binary, const char *name,
                   CUfunction *function);

/* Gives the context's threads the local memory that its hungriest function needs. Otherwise that
 * function's first launch does so, and waits for every running kernel. */
status module_reserve_stack(struct context *context);

/* `unloads` is false for a context that is gone, and has taken its modules with it. */
void module_release_all(struct context *context, bool unloads);

#endif
