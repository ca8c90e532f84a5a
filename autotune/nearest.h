/* Which tuning record serves a problem. */
#ifndef AUTOTUNE_NEAREST_H
#define AUTOTUNE_NEAREST_H

#include "autotune/record.h"

/* The problem's own record, else the nearest in its bucket, among those whose winner is legal for
 * it. It passes over damaged records and outdated ones: those that the plain family won in a race
 * without the family that the model now favours. */
bool record_find_current(const struct problem *problem, const struct target *target,
                         struct record *record);

/* What a call goes by: the problem's own record, or else the nearest of other sizes in its bucket,
 * with the winner that autotune/borrow.h takes from it. If the bucket has none, one whose fields
 * differ in their classes will do. */
bool record_find_serving(const struct problem *problem, const struct target *target,
                         bool only_current, bool only_cached, struct record *record);

#endif
