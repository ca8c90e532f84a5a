/* Keeps the unpinned cubins of our own directory within JITGEMM_CACHE_LIMIT. */
#ifndef JIT_EVICTION_H
#define JIT_EVICTION_H

#include <stddef.h>
#include <stdint.h>

#include "jit/status.h"

/* In bytes; 0 for none. After a failure it is the default. */
status eviction_limit(int64_t *limit);

struct swept {
    int64_t files, bytes;
};

/* Removes stale drafts, and the least recently used cubins until there is room under the limit. */
struct swept eviction_sweep(void);

/* To be called after a cubin is written. It sweeps only now and then. */
void eviction_note_write(size_t bytes);

/* This process sweeps no more after its writes: it is about to read them back. */
void eviction_suspend(void);

#endif
