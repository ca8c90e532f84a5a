/* The calls and variants that a sweep of any operation runs, with their recipes, which are compiled
 * together. Start from zeros. */
#ifndef TESTS_GPU_FAMILIES_DOCKET_H
#define TESTS_GPU_FAMILIES_DOCKET_H

#include "variants.h"

enum { TASK_VARIANTS = 2 };

struct task {
    void *call; /* the test's own description of the problem */
    struct problem problem;
    struct variant variants[TASK_VARIANTS];
    int variant_count;
    int recipe; /* shared by the variants */
};

struct docket {
    struct recipe *recipes;
    int recipe_count;
    struct task *tasks;
    int task_count;
};

/* Finds the task's recipe, and copies its call. */
void docket_add(struct docket *docket, struct task task, size_t call_size,
                const struct target *target);

/* Prints the reason for a failure. */
typedef bool task_check(const struct task *task, void *user);

/* Runs each task once its recipe is compiled, and goes on after a failure. Then prints a summary,
 * frees the docket, and fails the test unless some task ran and all were right. */
void docket_run(const struct docket *docket, task_check *is_right, void *user);

#endif
