/* A problem's place under the GPU's two roofs. */
#ifndef TOOLS_INSPECT_ROOFLINE_H
#define TOOLS_INSPECT_ROOFLINE_H

#include <jansson.h>

#include "tools/cli/planning.h"

/* With a GPU this measures its ceilings. `us` is a call's measured time, or NaN. */
json_t *roofline_of(const struct planning *planning, const struct problem *problem, double us);

#endif
