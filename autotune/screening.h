/* The first half of a tuning: each candidate is compiled, checked and briefly timed. The rest is in
 * tuner.c, the only other user of this file. */
#ifndef AUTOTUNE_SCREENING_H
#define AUTOTUNE_SCREENING_H

#include "autotune/race.h"
#include "autotune/tuner.h"
#include "autotune/watch.h"
#include "jit/span.h"

/* More than polish or another clock speed can make up. */
#define CLEAR_LOSS 1.25
/* Default tuning gives such a call narrower rounds, and one call to a turn. */
#define VERY_LONG_CALL_NS 10e6

/* In a program some calls follow one like them, and some follow other kernels. A variant that is
 * tuned for either alone is poor at the other. */
enum { MIXED = 2 };

struct tuner {
    struct trial trial;
    struct candidates *candidates;
    struct watch *watch;
    struct plan pacer; /* an early candidate that runs in every screening */
    double pacer_ns;   /* 0 until there is one */
    double spread;     /* of the last race's winner */
    bool exhaustive;
    struct span span;
    double budget_seconds;
    bool cut_short;
    status fault; /* the last that cost a candidate and may not recur; else STATUS_OK */
    char fault_text[FAILURE_TEXT_SIZE];
    int refusals; /* by NVRTC */
    char refusal_text[FAILURE_TEXT_SIZE];
};

/* Asked before a step that a race can do without. */
bool tuner_has_time(struct tuner *tuner);

status tuner_load(struct tuner *tuner, const struct candidate *candidate, struct plan *plan);

/* Loads and checks a compiled candidate. It is sound if it has no rejection afterwards. */
status tuner_check(struct tuner *tuner, struct candidate *candidate, struct plan *plan);

/* With fewer turns for a long call. */
struct race_rules tuner_fit_rules(const struct tuner *tuner, const struct race_rules *rules,
                                  double call_ns);

/* race_run, as one step of the watch's present suspects. */
status tuner_race(struct tuner *tuner, const struct race_rules *rules, double call_ns,
                  const struct contender *contenders, int count, struct timing *timings);

/* Screens the candidates from `first` on, then sorts all. The first call opens the trial, once the
 * compiles are under way. */
status tuner_screen(struct tuner *tuner, struct context *context, int first);

/* Later rounds first, and within a round the faster. Rejected candidates come last. */
void tuner_sort(struct tuner *tuner);

#endif
