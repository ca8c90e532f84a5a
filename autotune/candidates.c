/* Lists of candidates: gathering, ranking and thinning them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "autotune/search.h"

/* With the trial's own kernels, the shortlist is one compile for each of 16 cores. Candidates that
 * share a recipe cost only their turn in the race. */
enum { SHORTLIST_RECIPES = 15, SHORTLIST_PER_RECIPE = 6 };
static const double shortlist_slack = 1.4; /* over the model's best */

void candidate_reject(struct candidate *candidate, const char *reason)
{
    /* A compiler's message opens with a path, which would leave no room for the cause. */
    if (reason[0] == '/')
        reason = (const char *)memrchr(reason, '/', strcspn(reason, "(")) + 1;
    snprintf(candidate->rejection, sizeof candidate->rejection, "%.*s", (int)strcspn(reason, "\n"),
             reason);
    for (char *at = candidate->rejection; *at; at++)
        if ((unsigned char)*at > '~')
            *at = '?';
}

bool candidates_have(const struct candidates *candidates, const struct variant *variant)
{
    for (int i = 0; i < candidates->count; i++)
        if (variant_equal(&candidates->items[i].variant, variant))
            return true;
    return false;
}

bool candidates_offer(struct candidates *candidates, const struct variant *variant)
{
    const char *objection = variant_objection(variant, candidates->problem, candidates->target);
    if (objection && candidates->refused)
        candidates->refused(objection, candidates->user);
    if (objection)
        return false;
    if (candidates->count == candidates->capacity) {
        int capacity = 2 * candidates->capacity + 64;
        struct candidate *items = realloc(candidates->items, (size_t)capacity * sizeof *items);
        if (!items) {
            candidates->out_of_memory = true;
            return false;
        }
        candidates->items = items;
        candidates->capacity = capacity;
    }
    candidates->items[candidates->count++] = (struct candidate){
        .variant = *variant,
        .model_ns = variant->family->cost(candidates->problem, candidates->target, variant),
    };
    return true;
}

/* A total order, so that the same problem ranks the same everywhere. */
static int by_model(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    if (a->model_ns != b->model_ns)
        return a->model_ns < b->model_ns ? -1 : 1;
    int family = strcmp(a->variant.family->name, b->variant.family->name);
    return family ? family : memcmp(a->variant.knobs, b->variant.knobs, sizeof a->variant.knobs);
}

void candidates_sort(struct candidates *candidates)
{
    if (candidates->count > 1)
        qsort(candidates->items, (size_t)candidates->count, sizeof *candidates->items, by_model);
}

static status rank(struct candidates *candidates)
{
    const struct problem *problem = candidates->problem;
    const struct operation *operation = problem->operation;
    for (int i = 0; i < operation->family_count; i++)
        operation->families[i]->enumerate(candidates);
    if (candidates->out_of_memory) {
        candidates_free(candidates);
        return FAIL_MEMORY();
    }
    if (candidates->count == 0)
        return FAIL(STATUS_UNSUPPORTED, "no kernel serves %s on %s", problem_format(problem).text,
                    candidates->target->arch);
    if (!operation->custom)
        candidates_sort(candidates);
    return STATUS_OK;
}

status candidates_rank(const struct problem *problem, const struct target *target,
                       struct candidates *candidates)
{
    *candidates = (struct candidates){.problem = problem, .target = target};
    return rank(candidates);
}

status candidates_rank_spares(const struct problem *problem, const struct target *target,
                              struct candidates *candidates)
{
    *candidates = (struct candidates){.problem = problem, .target = target, .for_spare = true};
    return rank(candidates);
}

/* A variant that the model cannot tell from another of its family is that one's mirror image. */
static bool mirrors_one_of(const struct candidate *candidate, const struct candidate *others,
                           int count)
{
    for (int i = 0; i < count; i++)
        if (others[i].variant.family == candidate->variant.family &&
            others[i].model_ns == candidate->model_ns)
            return true;
    return false;
}

void candidates_shortlist(struct candidates *candidates)
{
    const struct custom *custom = candidates->problem->operation->custom;
    if (custom) {
        struct search search = search_begin(candidates, custom->budget);
        search_extend(&search, candidates);
        candidates_free(&search.untried);
        return;
    }
    struct recipe recipes[SHORTLIST_RECIPES];
    int uses[SHORTLIST_RECIPES] = {0};
    int recipe_count = 0;
    int kept = 0;
    double limit = shortlist_slack * candidates->items[0].model_ns;
    for (int i = 0; i < candidates->count && candidates->items[i].model_ns <= limit; i++) {
        struct recipe recipe =
            variant_recipe(&candidates->items[i].variant, candidates->problem, candidates->target);
        int index = recipe_place(&recipe, recipes, recipe_count);
        if (index == SHORTLIST_RECIPES || uses[index] == SHORTLIST_PER_RECIPE)
            continue;
        if (index == recipe_count && mirrors_one_of(&candidates->items[i], candidates->items, kept))
            continue;
        if (index == recipe_count)
            recipes[recipe_count++] = recipe;
        uses[index]++;
        candidates->items[kept++] = candidates->items[i];
    }
    candidates->count = kept;
}

status candidates_recipes(const struct candidates *candidates, struct recipe **recipes, int *count,
                          int *recipe_of)
{
    *count = 0;
    *recipes = malloc(((size_t)candidates->count + 1) * sizeof **recipes);
    if (!*recipes)
        return FAIL_MEMORY();
    for (int i = 0; i < candidates->count; i++) {
        struct recipe recipe =
            variant_recipe(&candidates->items[i].variant, candidates->problem, candidates->target);
        int index = recipe_place(&recipe, *recipes, *count);
        if (index == *count)
            (*recipes)[(*count)++] = recipe;
        if (recipe_of)
            recipe_of[i] = index;
    }
    return STATUS_OK;
}

void candidates_free(struct candidates *candidates)
{
    free(candidates->items);
    candidates->items = NULL;
    candidates->count = candidates->capacity = 0;
}
