/* The cache directory: whole files, published atomically. Names are relative to it. A store that
 * cannot be read or written behaves as an empty one. */
#ifndef JIT_STORE_H
#define JIT_STORE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#include "jit/status.h"

/* JITGEMM_CACHE_DIR, else $XDG_CACHE_HOME/jitgemm, else ~/.cache/jitgemm. Creates nothing. */
status store_root(char path[PATH_MAX]);

/* Says why new entries would not be kept, if so. Creates nothing. */
status store_check_writable(void);

/* The file with a NUL after it, for the caller to free; NULL if it is missing or implausibly big.
 */
char *store_read(const char *name, size_t *size);

/* Readers see the old file or the whole new one. Returns whether it was kept. */
bool store_write(const char *name, const void *data, size_t size);

/* Calls `visit` with the base name of each file in the folder that ends in `suffix`. */
void store_list(const char *folder, const char *suffix, void (*visit)(const char *file, void *user),
                void *user);

#endif
