/* Tells new problems from those already seen. */
#ifndef HOST_SHAPES_PROBLEM_SET_H
#define HOST_SHAPES_PROBLEM_SET_H

#include "autotune/problem.h"

/* Starts zeroed. */
struct problem_set {
    void *tree;
    int count;
};

/* Fails beyond PATTERN_PROBLEMS, which bounds the memory. */
status problem_set_add(struct problem_set *set, const struct problem *problem, bool *is_new);
void problem_set_free(struct problem_set *set);

#endif
