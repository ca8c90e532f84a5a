/* What goes into a bundle. */
#ifndef TOOLS_CLI_CARGO_H
#define TOOLS_CLI_CARGO_H

#include "tools/cli/packing.h"
#include "tools/cli/workload.h"

/* The architectures of the cache's records or, if it has none, of its cubins: a JSON object for the
 * caller to decref, with the names as its keys. */
json_t *cargo_architectures(void);

/* Adds what the cache has for an architecture: for the workload, or all of it if that is NULL. */
status cargo_load(struct packing *packing, const struct target *typical,
                  const struct workload *workload);

#endif
