/* Compiles for the races to come while the GPU runs the current one. */
#ifndef AUTOTUNE_LOOKAHEAD_H
#define AUTOTUNE_LOOKAHEAD_H

#include "autotune/planner.h"
#include "jit/build.h"

enum { LOOKAHEAD_PROBLEMS = 128 };

/* Starts as all zeros. It only saves time, so it never fails: a race meets any fault again. */
struct lookahead {
    struct recipe *recipes; /* distinct, in the order of need */
    int recipe_count;
    int needed[LOOKAHEAD_PROBLEMS]; /* how many of them each problem waits for */
    int problem_count;
    struct build *build;
    bool *built;
    int built_in_a_row;
};

/* Before lookahead_start, for at most LOOKAHEAD_PROBLEMS. */
void lookahead_add(struct lookahead *lookahead, const struct problem *problem,
                   const struct target *target, const struct request *request);
void lookahead_start(struct lookahead *lookahead);

/* Waits for the kernels of the problem that was added in that place. */
void lookahead_await(struct lookahead *lookahead, int index);
void lookahead_finish(struct lookahead *lookahead);

#endif
