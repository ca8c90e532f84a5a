/* Walks the combinations of a kernel's parameters. A requirement is checked as soon as its
 * parameters have values, so a vast space with few legal variants is cheap. */
#include <stdlib.h>

#include "autotune/search.h"
#include "host/kernel/kernel.h"

/* Values tried: in the walk in order, in one descent at random, and in all of those. */
enum { ORDERED_STEPS = 1 << 21, DESCENT_STEPS = 1 << 11, RANDOM_STEPS = 1 << 22 };
enum { DESCENTS = 4 * LARGEST_BUDGET };

struct walk {
    const struct kernel *kernel;
    struct slots slots;
    unsigned short *random; /* if set, each parameter starts at a random one of its values */
    int steps_left;
    struct candidates *candidates; /* if set, it is offered each whole combination */
    int wanted;                    /* how many more end the walk */
};

static bool accept(const struct walk *walk)
{
    struct variant variant = {&walk->kernel->variants};
    for (int i = 0; i < variant.family->knob_count; i++)
        variant.knobs[i] = (int)walk->slots.at[SLOT_PARAMETERS + i];
    if (!walk->candidates || (walk->random && candidates_have(walk->candidates, &variant)))
        return true;
    return candidates_offer(walk->candidates, &variant);
}

/* Whoever counts the refusals is to hear of each variant, so then nothing is pruned. */
static bool meets(const struct walk *walk, uint64_t known, uint64_t fresh)
{
    return (walk->candidates && walk->candidates->refused) ||
           !kernel_unmet(walk->kernel, &walk->slots, known, fresh);
}

/* `known` has the slots with values. Says whether the walk is to go on. */
/* NOLINTNEXTLINE(misc-no-recursion): once for each parameter. */
static bool descend(struct walk *walk, int index, uint64_t known)
{
    if (index == walk->kernel->variants.knob_count) {
        walk->wanted -= accept(walk);
        return walk->wanted > 0;
    }
    const struct knob *knob = &walk->kernel->knobs[index];
    const uint64_t fresh = 1ULL << (SLOT_PARAMETERS + index);
    int start = walk->random ? (int)(nrand48(walk->random) % knob->value_count) : 0;
    for (int i = 0; i < knob->value_count; i++) {
        if (walk->steps_left-- <= 0)
            return false;
        walk->slots.at[SLOT_PARAMETERS + index] = knob->values[(start + i) % knob->value_count];
        if (meets(walk, known | fresh, fresh) && !descend(walk, index + 1, known | fresh))
            return false;
    }
    return true;
}

static void offer(struct candidates *candidates)
{
    const int before = candidates->count;
    struct walk walk = {
        .kernel = kernel_of(candidates->problem),
        .slots = kernel_slots(candidates->problem, candidates->target, NULL),
        .steps_left = ORDERED_STEPS,
        .candidates = candidates,
        .wanted = LARGEST_BUDGET + 1,
    };
    if (!meets(&walk, ~USES_PARAMETERS, 0) || descend(&walk, 0, ~USES_PARAMETERS))
        return;
    /* What was met so far is one corner of the space. */
    if (candidates->count > before)
        candidates->count = before + 1;
    unsigned short random[3] = {0};
    walk.random = random;
    for (int i = 0, steps = 0;
         i < DESCENTS && steps < RANDOM_STEPS && candidates->count - before < LARGEST_BUDGET; i++) {
        walk.steps_left = DESCENT_STEPS;
        walk.wanted = 1;
        descend(&walk, 0, ~USES_PARAMETERS);
        steps += DESCENT_STEPS - walk.steps_left;
    }
}

void kernel_enumerate(struct candidates *candidates)
{
    const struct family *family = &kernel_of(candidates->problem)->variants;
    double combinations = 1;
    for (int i = 0; i < family->knob_count; i++)
        combinations *= family->knobs[i].value_count;
    /* A sample's refusals would count nothing. */
    struct candidates offered = *candidates;
    if (combinations > LARGEST_BUDGET)
        offered.refused = NULL;
    offer(&offered);
    offered.refused = candidates->refused;
    *candidates = offered;
}

void kernel_first_values(const struct kernel *kernel, struct slots *slots)
{
    struct walk walk = {kernel, *slots, .steps_left = ORDERED_STEPS, .wanted = 1};
    descend(&walk, 0, ~(USES_PARAMETERS | USES_ARGUMENTS));
    for (int i = 0; i < kernel->variants.knob_count; i++)
        slots->at[SLOT_PARAMETERS + i] =
            walk.wanted == 0 ? walk.slots.at[SLOT_PARAMETERS + i] : kernel->knobs[i].fallback;
}
