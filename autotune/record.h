/* Tuning records: checksummed JSON at records/<GPU model>/<bucket>/<problem>.json in the store.
 * Those that the store would not take are kept in memory. */
#ifndef AUTOTUNE_RECORD_H
#define AUTOTUNE_RECORD_H

#include <jansson.h>

#include "autotune/tuner.h"

/* The part of a record that a call needs. */
struct record {
    struct problem problem; /* what was tuned */
    struct variant winner;
    struct digest recipe; /* of the winner, when it was checked */
    char compiler[COMPILER_VERSION_SIZE];
    bool exhaustive, provisional;
};

void record_save(const struct tuning *tuning);

/* The problem's own record, else the nearest in its bucket, among those whose winner is legal for
 * it. Damaged records are passed over. */
bool record_find(const struct problem *problem, const struct target *target, struct record *record);

/* The same, but it passes over outdated records: those that the plain family won in a race without
 * the family that the model now favours. */
bool record_find_current(const struct problem *problem, const struct target *target,
                         struct record *record);

/* The best placed of the race's sound variants that serves the problem with no workspace. */
bool record_find_spare(const struct record *record, const struct problem *problem,
                       const struct target *target, struct variant *spare);

/* Notes that the winner, compiled anew as `binary`, passed its check. */
void record_renew(const struct record *record, const struct target *target,
                  const struct binary *binary);

/* The problem's own record in full, for the caller to decref; NULL if there is none. */
json_t *record_load(const struct problem *problem, const struct target *target);

void record_release_all(void);

#endif
