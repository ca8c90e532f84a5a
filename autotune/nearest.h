/* Which tuning record serves a problem. */
#ifndef AUTOTUNE_NEAREST_H
#define AUTOTUNE_NEAREST_H

#include "autotune/record.h"

/* The problem's own record, else the nearest in its bucket, among those whose winner is legal for
 * it. Damaged records are passed over. */
bool record_find(const struct problem *problem, const struct target *target, struct record *record);

/* The same, but it passes over outdated records: those that the plain family won in a race without
 * the family that the model now favours. */
bool record_find_current(const struct problem *problem, const struct target *target,
                         struct record *record);

#endif
