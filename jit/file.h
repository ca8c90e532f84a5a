/* Whole files in an open folder, on file systems that may be shared, full or without locks. Each
 * failure leaves its cause in errno. */
#ifndef JIT_FILE_H
#define JIT_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

/* A descriptor of a regular file, or -1. */
int file_open(int folder, const char *name, struct stat *about);

/* Up to `*size` bytes with a NUL after them, for the caller to free; `*size` becomes how many. */
char *file_slurp(int file, size_t *size);

/* Writes a draft that all may read, and gives it the name: a reader sees the old file or the whole
 * new one. Without `replace`, a name that is taken is the failure EEXIST. */
bool file_publish(int folder, const char *name, const void *data, size_t size, bool replace);

/* Whether a draft is so old that its writer must have died. */
bool file_is_stale(const struct stat *draft);

#endif
