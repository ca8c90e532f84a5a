/* A variant is one point of a family's search space; a candidate is one with its fate in a race. */
#ifndef AUTOTUNE_VARIANT_H
#define AUTOTUNE_VARIANT_H

#include "autotune/problem.h"

enum { VARIANT_KNOBS = 20, VARIANT_TEXT_SIZE = 320, REJECTION_SIZE = 160 };

/* Unused knobs are zero, so that variants compare as bytes. */
struct variant {
    const struct family *family;
    int knobs[VARIANT_KNOBS];
};

struct variant_text {
    char text[VARIANT_TEXT_SIZE];
};

/* Where the value is among those that the knob lists, or -1. */
int knob_place(const struct knob *knob, int value);

/* Every knob at its fallback. */
struct variant variant_default(const struct family *family);
bool variant_equal(const struct variant *a, const struct variant *b);

/* family:knob=value,knob=value, without the knobs that have only one value. */
struct variant_text variant_format(const struct variant *variant);
status variant_parse(const struct operation *operation, const char *text, struct variant *variant);

/* Why the variant cannot serve the problem, or NULL if it can. */
const char *variant_objection(const struct variant *variant, const struct problem *problem,
                              const struct target *target);

bool variant_needs_workspace(const struct variant *variant, const struct problem *problem);

struct recipe variant_recipe(const struct variant *variant, const struct problem *problem,
                             const struct target *target);

struct candidate {
    struct variant variant;
    double model_ns;
    double screen_ns;               /* from the first round, which all that pass their check run */
    double measured_ns;             /* in the last round that it ran; 0 if it never did */
    int round;                      /* that round: see autotune/tuner.h */
    char rejection[REJECTION_SIZE]; /* empty unless it failed to compile, load or pass the check */
    bool wrong;                     /* it ran, and failed the check */
    const struct binary *binary;    /* once compiled */
};

/* Keeps the start of the reason's first line, in ASCII. */
void candidate_reject(struct candidate *candidate, const char *reason);

struct candidates {
    const struct problem *problem;
    const struct target *target;
    struct candidate *items;
    int count, capacity;
    bool out_of_memory;
    bool for_spare; /* a family may skip variants that need a workspace */
    /* If set, it hears of each offer that meets an objection. */
    void (*refused)(const char *objection, void *user);
    void *user;
};

/* Every legal variant that the families offer, the model's favourite first; a custom
 * operation's stay in the order of their offers. Never empty. The problem and the target must
 * outlive the list. */
status candidates_rank(const struct problem *problem, const struct target *target,
                       struct candidates *candidates);

/* The same, sooner, for a caller that wants only those that need no workspace. The list may still
 * have some that need one. */
status candidates_rank_spares(const struct problem *problem, const struct target *target,
                              struct candidates *candidates);

/* The model's favourite first. */
void candidates_sort(struct candidates *candidates);

/* Appends the variant if it is legal, and says whether it did. Pointers to items may move. */
bool candidates_offer(struct candidates *candidates, const struct variant *variant);

bool candidates_have(const struct candidates *candidates, const struct variant *variant);

/* Keeps the model's best: those that default tuning compiles and races. Of a custom operation's,
 * those that it starts with, which may be none. */
void candidates_shortlist(struct candidates *candidates);

/* The distinct recipes, in rank order, for the caller to free. `recipe_of` may be NULL; otherwise
 * it gets each candidate's index into them. */
status candidates_recipes(const struct candidates *candidates, struct recipe **recipes, int *count,
                          int *recipe_of);

void candidates_free(struct candidates *candidates);

#endif
