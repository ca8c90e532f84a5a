#include "autotune/borrow.h"

#include <math.h>

#include "jit/binary.h"

/* The winner was polished, and beat the others in longer races than their screening. */
static const double winners_edge = 0.97;
/* A variant that was never raced may need a compile, and the model can be wrong about it. */
static const double strangers_handicap = 1.12;

struct choice {
    const struct problem *problem, *tuned;
    const struct target *target;
    bool only_cached;
    struct variant stranger; /* the model's favourite, unless the race had it */
    struct variant variant;
    double ns; /* infinite until there is a variant */
};

static void weigh(struct choice *choice, const struct variant *variant, double ns_over_model)
{
    if (variant_objection(variant, choice->problem, choice->target))
        return;
    double ns = ns_over_model * variant->family->cost(choice->problem, choice->target, variant);
    if (ns >= choice->ns)
        return;
    struct recipe recipe = variant_recipe(variant, choice->problem, choice->target);
    if (choice->only_cached && !binary_find(&recipe, NULL))
        return;
    choice->variant = *variant;
    choice->ns = ns;
}

/* Returns the variant's time over the model's, for the problem that was tuned. */
static double weigh_raced(struct choice *choice, const struct variant *variant, double ns)
{
    if (variant_equal(variant, &choice->stranger))
        choice->stranger.family = NULL;
    if (variant_objection(variant, choice->tuned, choice->target))
        return 1;
    double ns_over_model = ns / variant->family->cost(choice->tuned, choice->target, variant);
    weigh(choice, variant, ns_over_model);
    return ns_over_model;
}

/* Returns the least time in the screening, which all of them ran against one pacer. */
static double weigh_screened(struct choice *choice)
{
    json_t *document = record_load(choice->tuned, choice->target);
    const json_t *entries = json_object_get(document, "candidates");
    double least = INFINITY;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        const char *text = json_string_value(json_object_get(entry, "variant"));
        double ns = json_number_value(json_object_get(entry, "screen_ns"));
        struct variant variant;
        if (ns > 0 && text &&
            variant_parse(choice->tuned->operation, text, &variant) == STATUS_OK) {
            weigh_raced(choice, &variant, ns);
            least = fmin(least, ns);
        }
    }
    json_decref(document);
    return least;
}

static bool compiles_alike(const struct choice *choice, const struct variant *winner)
{
    struct recipe here = variant_recipe(&choice->variant, choice->problem, choice->target);
    struct recipe there = variant_recipe(winner, choice->tuned, choice->target);
    return variant_equal(&choice->variant, winner) && recipe_equal(&here, &there);
}

bool borrow_variant(const struct problem *problem, const struct target *target, bool only_cached,
                    struct record *record)
{
    struct choice choice = {problem, &record->problem, target, only_cached, .ns = INFINITY};
    struct candidates candidates;
    if (!problem->operation->custom && candidates_rank(problem, target, &candidates) == STATUS_OK) {
        choice.stranger = candidates.items[0].variant;
        candidates_free(&candidates);
    }
    double least = weigh_screened(&choice);
    double ns_over_model = 1;
    if (isfinite(least))
        ns_over_model = weigh_raced(&choice, &record->winner, winners_edge * least);
    else
        weigh(&choice, &record->winner, ns_over_model);
    if (choice.stranger.family)
        weigh(&choice, &choice.stranger, strangers_handicap * ns_over_model);
    if (!isfinite(choice.ns))
        return false;
    record->adapted = !compiles_alike(&choice, &record->winner);
    record->winner = choice.variant;
    return true;
}
