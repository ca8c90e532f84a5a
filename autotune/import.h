/* Merges a bundle into the cache. */
#ifndef AUTOTUNE_IMPORT_H
#define AUTOTUNE_IMPORT_H

#include <stdbool.h>
#include <stddef.h>

#include "jit/status.h"

struct imported {
    int cubins, records;
    int outranked; /* records that were left out, because the cache's are better */
};

/* Checks the bundle and each member. Writes nothing. */
status import_check(const char *data, size_t size);

/* For a bundle that passed. With `may_hold`, what the cache will not take is held in memory;
 * otherwise that is a failure. Adds to the counts. */
status import_merge(const char *data, size_t size, bool may_hold, struct imported *imported);

#endif
