/* What each family offers for a problem, and why it rules the rest out. */
#ifndef TOOLS_INSPECT_FAMILIES_H
#define TOOLS_INSPECT_FAMILIES_H

#include <jansson.h>

#include "autotune/variant.h"

/* A user's kernel file has no cost model: its costs only size the races. */
static inline bool families_have_model(const struct problem *problem)
{
    return !problem->operation->custom;
}

/* A list of family, legal, model_us (of its best) and objections, each a reason and a count of the
 * variants that met it. If the family offered none at all the count is null, and the reason is its
 * default variant's, or null. */
json_t *families_of(const struct problem *problem, const struct target *target);

#endif
