/* Entries that the store would not take, kept in memory. The store reads them before its own. */
#ifndef JIT_HELD_H
#define JIT_HELD_H

#include <stdbool.h>
#include <stddef.h>

/* Keeps a copy. False if memory is short. */
bool held_put(const char *name, const void *data, size_t size);

/* A copy with a NUL after it, for the caller to free; else NULL. */
char *held_get(const char *name, size_t *size);

/* Calls `visit`, under no lock, with the rest of each name that starts with `prefix`. */
void held_list(const char *prefix, void (*visit)(const char *rest, void *user), void *user);

bool held_is_empty(void);

/* Forgets those whose names start with `prefix`. */
void held_drop(const char *prefix);

#endif
