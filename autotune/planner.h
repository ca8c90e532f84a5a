/* The cold path: from a record, a race or the model to a plan. */
#ifndef AUTOTUNE_PLANNER_H
#define AUTOTUNE_PLANNER_H

#include "autotune/plan.h"
#include "autotune/settings.h"

struct watch;

struct request {
    enum tune_mode mode; /* not TUNE_LOADED, which is the work of autotune/supply.h */
    /* Warm-up's rule: a neighbour's record, a provisional one, or one from a narrower search than
     * the mode's is not enough, and a failed race is a failure. Modes that do not tune ignore that.
     * A plan that needs a workspace also leaves its spare's cubin in the cache. */
    bool exact;
    CUstream stream;         /* the caller's; only asked whether it is busy */
    double seconds;          /* the budget of a race; 0 for none */
    bool trusts_other_cards; /* the mode `estimate` takes the records that `cached` would */
    bool anew;               /* race whatever records there are, and replace the problem's own */
    int budget;              /* these two as in struct tuning_rules */
    struct watch *watch;
};

enum origin {
    ORIGIN_RECORD,    /* the problem's own record */
    ORIGIN_NEIGHBOUR, /* a record of the same bucket */
    ORIGIN_TUNED,     /* a race, just now */
    ORIGIN_MODEL,     /* untimed: by the mode, after a failed race, or nothing to time */
};

/* The context must be current. Safe during a capture. Only a call that must race waits for
 * another thread's race. */
status planner_plan(struct context *context, const struct problem *problem,
                    const struct request *request, struct plan *plan, enum origin *origin);

/* For a problem whose plan needs a workspace: one that needs none. The same rules hold, but this
 * may change the thread's failure text even if it succeeds. */
status planner_spare(struct context *context, const struct problem *problem, enum tune_mode mode,
                     struct plan *spare);

/* The variant that a call would run if it did not tune: a record's winner, else the model's first
 * choice that compiles cleanly. Needs no GPU. */
status planner_predict(const struct problem *problem, const struct target *target,
                       struct variant *variant, const struct binary **binary, enum origin *origin);

/* Whether planner_plan would find no record that is enough, and so tune. Needs no GPU. */
bool planner_would_race(const struct problem *problem, const struct target *target,
                        const struct request *request);

/* Compiles, with no GPU, what tuning the problem in this mode would. */
status planner_precompile(const struct problem *problem, const struct target *target,
                          enum tune_mode mode);

#endif
