/* Draws a benchmark's ratios as one self-contained SVG. */
#ifndef TOOLS_CLI_CHART_H
#define TOOLS_CLI_CHART_H

#include "tools/cli/scores.h"

/* Whether a chart could be saved there, asked before a long run. Leaves the path as it is. */
status chart_check_path(const char *path);

/* Scores with no ratio are left out; it is an error if none has one. */
status chart_save(const struct scores *scores, const char *path);

#endif
