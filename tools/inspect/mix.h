/* A kernel's instructions by opcode, as they stand in its code: a loop's count once. */
#ifndef TOOLS_INSPECT_MIX_H
#define TOOLS_INSPECT_MIX_H

#include <jansson.h>

#include "tools/inspect/listing.h"

/* "tensor", "copy", "local", "shared", "global", "sync", "float" or "other". */
const char *mix_kind(const char *opcode, size_t length);

/* A list of opcode, kind, count, registers_each, registers and names, by kind and then by count.
 * The listing is one kernel's, and if SASS it has SASS_REGISTERS. NULL if out of memory. */
json_t *mix_of(const char *listing, enum language language);

/* How many of the instructions have an opcode that starts so. */
int mix_count(const json_t *mix, const char *prefix);

#endif
