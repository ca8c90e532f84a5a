#include "picker.h"

#include <stdlib.h>
#include <string.h>

#include "jit/numbers.h"

enum { VALUE_SLOTS = 2048 }; /* a knob's values are told apart modulo this */

/* One value of one knob. */
struct value {
    bool taken;
    void *call; /* where it was first offered, or NULL */
    struct variant variant;
};

struct picker {
    const struct family *family;
    const struct target *target;
    struct random *random;
    size_t call_size;
    struct value values[VARIANT_KNOBS * VALUE_SLOTS];
};

struct picker *picker_open(const struct family *family, const struct target *target,
                           struct random *random, size_t call_size)
{
    struct picker *self = host_allocate(1, sizeof *self);
    self->family = family;
    self->target = target;
    self->random = random;
    self->call_size = call_size;
    return self;
}

void picker_close(struct picker *picker)
{
    for (int i = 0; i < COUNT_OF(picker->values); i++)
        free(picker->values[i].call);
    free(picker);
}

static struct value *value_of(struct picker *self, const struct variant *variant, int knob)
{
    return &self->values[knob * VALUE_SLOTS + (unsigned)variant->knobs[knob] % VALUE_SLOTS];
}

/* Notes the variant's values as offered, and counts those that have not been taken. */
static int note_offer(struct picker *self, const void *call, const struct variant *variant)
{
    int fresh = 0;
    for (int knob = 0; knob < self->family->knob_count; knob++) {
        struct value *value = value_of(self, variant, knob);
        if (!value->call) {
            value->call = memcpy(host_allocate(1, self->call_size), call, self->call_size);
            value->variant = *variant;
        }
        fresh += !value->taken;
    }
    return fresh;
}

bool picker_has_choice(const struct picker *picker, const struct problem *problem)
{
    struct candidates candidates = {.problem = problem, .target = picker->target};
    picker->family->enumerate(&candidates);
    bool offers = candidates.count > 0;
    candidates_free(&candidates);
    return offers;
}

bool picker_suits(const struct picker *picker, const struct problem *problem,
                  const struct variant *variant, const struct recipe *recipe)
{
    if (variant_objection(variant, problem, picker->target))
        return false;
    struct recipe own = variant_recipe(variant, problem, picker->target);
    return !recipe || recipe_equal(&own, recipe);
}

/* A polish value, or any in range; small ones more often. */
static int draw_knob(struct random *random, const struct knob *knob)
{
    if (knob->polish_count > 0 && random_one_in(random, 2))
        return knob->polish[random_between(random, 0, knob->polish_count - 1)];
    int64_t reach = (int64_t)1 << random_between(random, 1, 10);
    return (int)random_between(random, knob->lowest, min64(knob->highest, knob->lowest + reach));
}

/* Tries that many changes of one knob, and keeps those that leave the variant suitable. */
static void mutate(struct picker *self, const struct problem *problem, const struct recipe *recipe,
                   int changes, struct variant *variant)
{
    for (int i = 0; i < changes; i++) {
        int64_t knob = random_between(self->random, 0, self->family->knob_count - 1);
        struct variant mutant = *variant;
        mutant.knobs[knob] = draw_knob(self->random, &self->family->knobs[knob]);
        if (picker_suits(self, problem, &mutant, recipe))
            *variant = mutant;
    }
}

bool picker_choose(struct picker *picker, const void *call, const struct problem *problem,
                   const struct recipe *recipe, struct variant *chosen)
{
    struct candidates candidates = family_candidates(picker->family, problem, picker->target);
    int64_t best = -1;
    for (int i = 0; i < candidates.count; i++) {
        const struct variant *variant = &candidates.items[i].variant;
        int64_t score = (int64_t)note_offer(picker, call, variant) << 32;
        score += random_between(picker->random, 0, UINT32_MAX);
        if (score > best && picker_suits(picker, problem, variant, recipe)) {
            best = score;
            *chosen = *variant;
        }
    }
    candidates_free(&candidates);
    if (best >= 0 && !recipe && random_one_in(picker->random, 4))
        mutate(picker, problem, NULL, picker->family->knob_count / 2, chosen);
    return best >= 0;
}

int picker_take(struct picker *picker, const struct problem *problem, struct variant *variants,
                int most)
{
    struct recipe recipe = variant_recipe(&variants[0], problem, picker->target);
    int count = 0;
    for (int i = 0; i < most; i++) {
        struct variant mutant = variants[0];
        mutate(picker, problem, &recipe, i * picker->family->knob_count, &mutant);
        for (int knob = 0; knob < picker->family->knob_count; knob++)
            value_of(picker, &mutant, knob)->taken = true;
        int place = 0;
        while (place < count && !variant_equal(&variants[place], &mutant))
            place++;
        if (place == count)
            variants[count++] = mutant;
    }
    return count;
}

bool picker_left_out(const struct picker *picker, void *call, struct variant *variant)
{
    for (int i = 0; i < COUNT_OF(picker->values); i++) {
        const struct value *value = &picker->values[i];
        if (value->call && !value->taken) {
            memcpy(call, value->call, picker->call_size);
            *variant = value->variant;
            return true;
        }
    }
    return false;
}
