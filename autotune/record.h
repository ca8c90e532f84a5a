/* Tuning records: checksummed JSON at records/<GPU model>/<bucket>/<problem>.json in the store.
 * Those that the store would not take are kept in memory. */
#ifndef AUTOTUNE_RECORD_H
#define AUTOTUNE_RECORD_H

#include <jansson.h>

#include "autotune/tuner.h"
#include "jit/names.h"

/* The part of a record that a call needs. */
struct record {
    struct problem problem; /* what was tuned */
    struct variant winner;
    struct digest recipe; /* of the winner, when it was checked */
    char compiler[COMPILER_VERSION_SIZE];
    bool exhaustive, provisional;
    bool adapted; /* by autotune/borrow.h: `recipe` is then not that of `winner` */
};

struct name record_name(const struct problem *problem, const struct target *target);

void record_save(const struct tuning *tuning);

/* The same, unless the cache has a file for the problem: then it returns false. Of the processes
 * that race one problem at once, exactly one gets true. */
bool record_save_first(const struct tuning *tuning);

/* The record of exactly that problem. A damaged one counts as none. */
bool record_read(const struct problem *tuned, const struct target *target, struct record *record);

typedef void record_visitor(const struct problem *tuned, void *user);

/* Visits the problems in `member`'s bucket that seem to have a record. It
 * opens no record, and holds no lock during a visit. */
void record_list(const struct problem *member, const struct target *target, record_visitor *visit,
                 void *user);

/* Whether the family had a candidate in the record's race. */
bool record_race_saw(const struct record *record, const struct target *target,
                     const struct family *family);

/* The best placed of the race's sound variants that serves the problem with no workspace. */
bool record_find_spare(const struct record *record, const struct problem *problem,
                       const struct target *target, struct variant *spare);

/* Notes that the winner, compiled anew as `binary`, passed its check. */
void record_renew(const struct record *record, const struct target *target,
                  const struct binary *binary);

/* The problem's own record in full, for the caller to decref; NULL if there is none. */
json_t *record_load(const struct problem *problem, const struct target *target);
json_t *record_load_named(const char *name);

void record_release_all(void);

#endif
