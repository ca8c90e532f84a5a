/* Reports the calls in shape files that give no problem. */
#ifndef TOOLS_CLI_UNSERVED_H
#define TOOLS_CLI_UNSERVED_H

#include <jansson.h>

#include "host/shapes/shapes.h"

/* Writes the file's notes on stderr, and adds its counts to `totals`. */
void unserved_report(const char *path, const struct shapes_tally *tally,
                     int64_t totals[UNSERVED_REASONS]);

/* An object with a count for each reason that has any. NULL for want of memory. */
json_t *unserved_json(const int64_t totals[UNSERVED_REASONS]);

#endif
