/* Choosing a variant with no race: the model's first that has a sound binary. */
#ifndef AUTOTUNE_UNTIMED_H
#define AUTOTUNE_UNTIMED_H

#include "autotune/plan.h"

struct model_search {
    const struct problem *problem;
    const struct target *target;
    bool may_compile;
    struct plan *plan;              /* if set, the choice must load into its context */
    const struct variant *wrong;    /* if set, its code failed a check */
    const struct candidates *raced; /* if set, those of a race that failed */
    bool lacks_workspace;           /* the choice must be able to run without one */
    bool shuns_plain;
};

/* A recipe's sound binary, by that compiler (NULL for any) if its work is at hand. */
status untimed_binary(const struct recipe *recipe, const char *compiler, bool may_compile,
                      const struct binary **binary);

status untimed_choose(const struct model_search *search, struct candidate *chosen);

/* Takes the first of autotune/cached.h's offers that will do, and says whether there was one. */
bool untimed_recorded(struct model_search search);

/* As untimed_choose, for a call: with no compiler a cached kernel will do, and a miss says what to
 * warm. */
status untimed_plan(struct model_search search);

/* Finds what runs when the chosen variant's workspace is not to be had: the best that needs none in
 * the problem's race, else the model's, for choice one that is compiled already. */
status untimed_spare(struct model_search search);

#endif
