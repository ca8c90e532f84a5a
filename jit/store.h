/* The cache as one set of named files: those in memory (jit/held.h), over those of our own
 * directory, over the read-only layers (jit/place.h). What cannot be read or believed is absent.
 * Nothing here takes a file lock or waits for another process. */
#ifndef JIT_STORE_H
#define JIT_STORE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#include "jit/status.h"

enum { STORE_LARGEST_FILE = 64 << 20 };

/* Says why new entries would not be kept, if so. Creates nothing. */
status store_check_writable(void);

/* What is wrong with an entry's bytes; NULL if nothing is. */
typedef const char *store_judge(const char *name, const char *data, size_t size, void *user);

/* The topmost copy that `judge` passes, with a NUL after it, for the caller to free; else NULL. */
char *store_read_sound(const char *name, size_t *size, store_judge *judge, void *user);

/* The same for the topmost copy, whatever it holds. */
char *store_read(const char *name, size_t *size);

/* Readers see the old file or the whole new one. Returns whether it was kept; errno says why not.
 */
bool store_write(const char *name, const void *data, size_t size);

/* The same, but if our directory has the name already this fails with EEXIST. */
bool store_add(const char *name, const void *data, size_t size);

/* As store_write, but it writes nothing if our directory has these very bytes. */
bool store_ensure(const char *name, const void *data, size_t size);

/* Calls `visit` once with each name in the folder that ends in `suffix`. */
void store_list(const char *folder, const char *suffix, void (*visit)(const char *file, void *user),
                void *user);

#endif
