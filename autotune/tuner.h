/* Finds a problem's fastest correct variant on the GPU. */
#ifndef AUTOTUNE_TUNER_H
#define AUTOTUNE_TUNER_H

#include "autotune/variant.h"

struct watch;

/* Times compare only within a round, because the clock moves between rounds. */
enum round {
    ROUND_NONE,
    ROUND_SCREEN,    /* briefly, as soon as it is compiled and checked */
    ROUND_HEAT,      /* a few short turns against all that are not clear losers */
    ROUND_SEMIFINAL, /* more turns among the best of those */
    ROUND_POLISH,    /* the leaders against themselves with one knob changed */
    ROUND_FINAL,     /* full turns */
};

struct tuning_rules {
    bool exhaustive;
    CUstream caller; /* only asked whether it is busy */
    /* Once these have passed and some candidate is sound, no compile or round begins. 0 for ever.
     */
    double seconds;
    int budget;          /* in variants, in place of a custom operation's own; or 0 */
    struct watch *watch; /* if another process watches this one; or NULL */
};

struct tuning {
    struct candidates candidates; /* the winner first, then by round and time */
    bool exhaustive;
    bool provisional; /* another race may well find a better winner: see docs/cache.md */
    /* After a failure: every candidate was wrong, the caller's text is, or the context is broken.
     */
    bool hopeless;
};

/* The context must be current, and the thread's capture mode relaxed. The caller frees
 * tuning->candidates, which after a failure still say which were wrong. */
status tuner_run(struct context *context, const struct problem *problem,
                 const struct tuning_rules *rules, struct tuning *tuning);

#endif
