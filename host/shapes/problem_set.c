#include "host/shapes/problem_set.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "host/pattern.h"

static int compare(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct problem));
}

status problem_set_add(struct problem_set *set, const struct problem *problem, bool *is_new)
{
    *is_new = !tfind(problem, &set->tree, compare);
    if (!*is_new)
        return STATUS_OK;
    if (set->count == PATTERN_PROBLEMS)
        return FAIL(STATUS_INVALID, "that makes more than %d problems", PATTERN_PROBLEMS);
    struct problem *copy = malloc(sizeof *copy);
    if (!copy)
        return FAIL_MEMORY();
    *copy = *problem;
    if (!tsearch(copy, &set->tree, compare)) {
        free(copy);
        return FAIL_MEMORY();
    }
    set->count++;
    return STATUS_OK;
}

void problem_set_free(struct problem_set *set)
{
    tdestroy(set->tree, free);
    *set = (struct problem_set){0};
}
