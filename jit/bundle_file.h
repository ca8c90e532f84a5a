/* A bundle's bytes: named members under one checksum. docs/cache.md has the layout. */
#ifndef JIT_BUNDLE_FILE_H
#define JIT_BUNDLE_FILE_H

#include <jansson.h>
#include <stdbool.h>

#include "jit/names.h"
#include "jit/status.h"

enum { BUNDLE_LARGEST = 1 << 30 };

/* The one member that is not a file of the cache: problems, one on each line. */
extern const char bundle_problems[];

struct member {
    struct name name;
    const char *data; /* has no NUL after it */
    size_t size;
};

typedef status member_visitor(const struct member *member, void *user);

/* Whether the file is a regular one that starts as a bundle does. */
bool bundle_file_is_at(const char *path);

/* The whole file, which may be a pipe, for the caller to free. It is not checked yet. */
status bundle_file_read(const char *path, char **data, size_t *size);

/* Checks the format and the checksum, and then visits each member whose name and size are in order.
 * Stops at the first failure. */
status bundle_file_walk(const char *data, size_t size, member_visitor *visit, void *user);

/* `members` maps names to their bytes, as strings. The caller frees the data. */
status bundle_file_pack(json_t *members, char **data, size_t *size);

#endif
