/* The one way that anything is timed. Each contender becomes a graph of calls that rotate through
 * the trial's operand sets. The graphs take turns in rotating order, queued back to back with an
 * event between them, so that all meet the same clocks. */
#ifndef AUTOTUNE_RACE_H
#define AUTOTUNE_RACE_H

#include "autotune/plan.h"
#include "autotune/trial.h"

struct race_rules {
    int turns;
    double turn_ns; /* about how long one graph runs */
    int most_calls; /* in one graph */
    /* An empty, unrelated kernel follows every so many calls, and counts in their time; 0 for none.
     * Calls with nothing between them can overlap, which flatters short ones. */
    int calls_between_gaps;
};

/* The rules of every published figure: 30 turns of 1 ms. */
extern const struct race_rules race_full;

struct timing {
    double mean_ns;    /* of one call */
    double spread;     /* the upper quartile of the turns over the fastest */
    double fastest_ns; /* of one call, in the fastest turn */
};

/* `call_ns` is a guess at one call's time, which sizes the graphs; 0 has it measured first. */
status race_run(struct trial *trial, const struct race_rules *rules, double call_ns,
                const struct contender *contenders, int count, struct timing *timings);

/* Ends the stream's capture, and instantiates it if `outcome`, that of the queuing, is good. */
status race_end_capture(CUstream stream, status outcome, CUgraphExec *instance);

/* The plan must outlive the contender. */
struct contender contender_of_plan(const struct plan *plan);

#endif
