#include "autotune/lookahead.h"

#include <stdlib.h>

static void add_recipes(struct lookahead *lookahead, const struct recipe *recipes, int count)
{
    struct recipe *all =
        realloc(lookahead->recipes, (size_t)(lookahead->recipe_count + count) * sizeof *all);
    if (!all)
        return;
    lookahead->recipes = all;
    for (int i = 0; i < count; i++)
        if (recipe_place(&recipes[i], all, lookahead->recipe_count) == lookahead->recipe_count)
            all[lookahead->recipe_count++] = recipes[i];
}

void lookahead_add(struct lookahead *lookahead, const struct problem *problem,
                   const struct target *target, const struct request *request)
{
    struct candidates candidates;
    /* An exhaustive race has compiles enough of its own to fill the cores. */
    if (request->mode == TUNE_MEASURE && planner_would_race(problem, target, request) &&
        candidates_rank(problem, target, &candidates) == STATUS_OK) {
        struct recipe *recipes = NULL;
        int count = 0;
        candidates_shortlist(&candidates);
        if (candidates_recipes(&candidates, &recipes, &count, NULL) == STATUS_OK)
            add_recipes(lookahead, recipes, count);
        free(recipes);
        candidates_free(&candidates);
    }
    lookahead->needed[lookahead->problem_count++] = lookahead->recipe_count;
}

void lookahead_start(struct lookahead *lookahead)
{
    if (lookahead->recipe_count == 0)
        return;
    lookahead->built = calloc((size_t)lookahead->recipe_count, sizeof *lookahead->built);
    /* One core stays free, so that a race's turns are queued in time. */
    if (lookahead->built)
        build_start_sparing(lookahead->recipes, lookahead->recipe_count, 1, &lookahead->build);
}

void lookahead_await(struct lookahead *lookahead, int index)
{
    while (lookahead->build && lookahead->built_in_a_row < lookahead->needed[index]) {
        struct built built;
        if (lookahead->built[lookahead->built_in_a_row])
            lookahead->built_in_a_row++;
        else if (build_next(lookahead->build, &built))
            lookahead->built[built.index] = true;
    }
}

void lookahead_finish(struct lookahead *lookahead)
{
    if (lookahead->build)
        build_finish(lookahead->build);
    free(lookahead->built);
    free(lookahead->recipes);
    *lookahead = (struct lookahead){0};
}
