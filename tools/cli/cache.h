/* The actions of jitgemm cache. In `options`, the first argument is the action's name. */
#ifndef TOOLS_CLI_CACHE_H
#define TOOLS_CLI_CACHE_H

#include <jansson.h>

#include "jit/inventory.h"
#include "tools/cli/options.h"

status cache_list(const struct options *options);
status cache_verify(const struct options *options);
status cache_prune(const struct options *options);
status cache_clear(const struct options *options);
status cache_export(const struct options *options);
status cache_import(const struct options *options);

/* What is wrong with the bytes of a cubin or a record, or NULL. For a sound record, `document`
 * gets it for the caller to decref, unless that is NULL. A file that has gone is not damaged. */
const char *cache_damage(const struct item *item, json_t **document);

/* How the mode `cached` would serve the problems of --covers and the further arguments: the JSON
 * object of docs/command.md, for the caller to decref. */
status cache_coverage(const struct options *options, json_t **coverage);
void cache_print_coverage(const json_t *coverage);

/* The item's whole path. */
json_t *cache_path(const struct item *item);

static inline const char *cache_plural(json_int_t count)
{
    return count == 1 ? "" : "s";
}

static inline double cache_mib(json_int_t bytes)
{
    return (double)bytes / (1 << 20);
}

#endif
