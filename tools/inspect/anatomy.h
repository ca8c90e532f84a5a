/* What one kernel's code is made of. */
#ifndef TOOLS_INSPECT_ANATOMY_H
#define TOOLS_INSPECT_ANATOMY_H

#include "tools/inspect/subject.h"

/* resources, path, and instructions with the mixes `ptx` and `sass`. Without a disassembler the
 * last is null, and stderr says why, once. NULL if out of memory. */
json_t *anatomy_of(const struct subject *subject);

/* The mix to show where there is room for one, and its language's name. */
const json_t *anatomy_best_mix(const json_t *anatomy, const char **language);

#endif
