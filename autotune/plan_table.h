/* The plans that calls have made: a table of fixed size, which forgets those least in use. */
#ifndef AUTOTUNE_PLAN_TABLE_H
#define AUTOTUNE_PLAN_TABLE_H

#include "autotune/plan.h"

enum { PLAN_TABLE_SIZE = 16384 };

struct table_entry {
    unsigned long long context; /* its serial */
    enum plan_role role;
    /* A stand-in, chosen in the mode `loaded`, serves only that mode, and only in one era. */
    bool stands_in, by_default_mode;
    unsigned era;
    struct plan plan;
};

/* Copies the entry out. It takes no lock and allocates nothing, and may miss an entry that is being
 * written. */
bool plan_table_find(const struct context *context, const struct problem *problem,
                     enum plan_role role, struct table_entry *entry);

/* Replaces any entry with the same key. Without memory it keeps nothing. */
void plan_table_put(const struct table_entry *entry);

/* Forgets the context's plans. No other thread may be using the table. */
void plan_table_release(const struct context *context);

#endif
