/* What a problem with no record of its own takes from a neighbour's. */
#ifndef AUTOTUNE_BORROW_H
#define AUTOTUNE_BORROW_H

#include "autotune/record.h"

/* A neighbour's winner often fits other sizes badly, while one that lost to it fits them well. This
 * replaces it with the variant of its race whose time, scaled by the model from that problem to
 * this one, is the least; or with the model's own favourite, if that promises much more. False if
 * there is no such variant. With `only_cached`, there must be a cubin too. */
bool borrow_variant(const struct problem *problem, const struct target *target, bool only_cached,
                    struct record *record);

#endif
