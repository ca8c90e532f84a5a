/* Puts each line of source, as a comment, before the instructions that came from it. */
#ifndef TOOLS_INSPECT_INTERLEAVE_H
#define TOOLS_INSPECT_INTERLEAVE_H

#include <jansson.h>

#include "tools/inspect/listing.h"

/* `listing` has line information, and `sources` maps the names of files to their texts, the
 * kernel's first. An instruction from the device vocabulary, or from a file that is not among them,
 * is put down to the line that called for it. For the caller to free; NULL if out of memory. */
char *interleave(const char *listing, enum language language, json_t *sources);

#endif
