#include "schedule.h"

#include <stdlib.h>

#include "draw.h"
#include "jit/numbers.h"

enum {
    CALLS_PER_RECIPE = 3,
    DRAWS = 400,        /* before concluding that the family takes no such call */
    VALUE_SLOTS = 2048, /* a knob's values are told apart modulo this */
    MOST_JOBS = 16384,
};

/* One value of one knob. */
struct value {
    bool offered, covered;
    struct call call; /* where it was first offered */
    struct variant variant;
};

struct scheduler {
    const struct family *family;
    const struct target *target;
    struct random random;
    struct schedule schedule;
    struct value values[VARIANT_KNOBS][VALUE_SLOTS];
};

static struct value *value_of(struct scheduler *self, const struct variant *variant, int knob)
{
    return &self->values[knob][(unsigned)variant->knobs[knob] % VALUE_SLOTS];
}

/* Notes the variant's values as offered, and counts those that have no job yet. */
static int note_offer(struct scheduler *self, const struct call *call,
                      const struct variant *variant)
{
    int fresh = 0;
    for (int knob = 0; knob < self->family->knob_count; knob++) {
        struct value *value = value_of(self, variant, knob);
        if (!value->offered)
            *value = (struct value){true, value->covered, *call, *variant};
        fresh += !value->covered;
    }
    return fresh;
}

/* Whether the variant is legal and, given a recipe, compiles to it. */
static bool suits(const struct scheduler *self, const struct problem *problem,
                  const struct variant *variant, const struct recipe *recipe)
{
    if (variant_objection(variant, problem, self->target))
        return false;
    struct recipe own = variant_recipe(variant, problem, self->target);
    return !recipe || recipe_equal(&own, recipe);
}

/* The suitable candidate with the most values that have not run; chance breaks ties. */
static bool choose(struct scheduler *self, const struct call *call, const struct recipe *recipe,
                   struct variant *chosen)
{
    struct problem problem = problem_of(call);
    struct candidates candidates = family_candidates(self->family, &problem, self->target);
    int64_t best = -1;
    for (int i = 0; i < candidates.count; i++) {
        const struct variant *variant = &candidates.items[i].variant;
        int64_t score = (int64_t)note_offer(self, call, variant) << 32;
        score += random_between(&self->random, 0, UINT32_MAX);
        if (score > best && suits(self, &problem, variant, recipe)) {
            best = score;
            *chosen = *variant;
        }
    }
    candidates_free(&candidates);
    return best >= 0;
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
static void mutate(struct scheduler *self, const struct call *call, const struct recipe *recipe,
                   int changes, struct variant *variant)
{
    struct problem problem = problem_of(call);
    for (int i = 0; i < changes && self->family->knob_count > 0; i++) {
        int64_t knob = random_between(&self->random, 0, self->family->knob_count - 1);
        struct variant mutant = *variant;
        mutant.knobs[knob] = draw_knob(&self->random, &self->family->knobs[knob]);
        if (suits(self, &problem, &mutant, recipe))
            *variant = mutant;
    }
}

static int find_recipe(struct schedule *schedule, const struct recipe *recipe)
{
    for (int i = 0; i < schedule->recipe_count; i++)
        if (recipe_equal(&schedule->recipes[i], recipe))
            return i;
    schedule->recipes[schedule->recipe_count] = *recipe;
    return schedule->recipe_count++;
}

struct schedule schedule_empty(void)
{
    return (struct schedule){.recipes = host_allocate(MOST_JOBS, sizeof(struct recipe)),
                             .jobs = host_allocate(MOST_JOBS, sizeof(struct job))};
}

struct job *schedule_add(struct schedule *schedule, const struct call *call,
                         const struct variant *variant, const struct target *target)
{
    struct problem problem = problem_of(call);
    struct recipe recipe = variant_recipe(variant, &problem, target);
    assert_true(schedule->job_count < MOST_JOBS);
    struct job *job = &schedule->jobs[schedule->job_count++];
    *job = (struct job){*call, find_recipe(schedule, &recipe), {*variant}, 1};
    return job;
}

static void add_variant(struct scheduler *self, struct job *job, const struct variant *variant)
{
    for (int knob = 0; knob < self->family->knob_count; knob++)
        value_of(self, variant, knob)->covered = true;
    for (int i = 0; i < job->variant_count; i++)
        if (variant_equal(&job->variants[i], variant))
            return;
    job->variants[job->variant_count++] = *variant;
}

/* A job for the variant and for mutants of it that need no other compile. Returns their recipe. */
static struct recipe add_job(struct scheduler *self, const struct call *call,
                             const struct variant *variant)
{
    struct job *job = schedule_add(&self->schedule, call, variant, self->target);
    struct recipe recipe = self->schedule.recipes[job->recipe];
    add_variant(self, job, variant);
    for (int i = 1; i < JOB_VARIANTS; i++) {
        struct variant mutant = *variant;
        mutate(self, call, &recipe, i * self->family->knob_count, &mutant);
        add_variant(self, job, &mutant);
    }
    return recipe;
}

/* More calls for a recipe, with a variant that is offered for them or else with the first one. */
static void add_similar_jobs(struct scheduler *self, const struct call *model,
                             const struct variant *first, const struct recipe *recipe)
{
    for (int added = 1, draws = 0; added < CALLS_PER_RECIPE && draws < DRAWS; draws++) {
        struct call call = draw_call_like(&self->random, model);
        struct problem problem = problem_of(&call);
        struct variant variant = *first;
        if (suits(self, &problem, first, recipe)) {
            choose(self, &call, recipe, &variant);
            add_job(self, &call, &variant);
            added++;
        }
    }
}

static bool add_recipe(struct scheduler *self)
{
    for (int draws = 0; draws < DRAWS * 10; draws++) {
        struct call call = draw_call(&self->random);
        struct variant variant;
        if (!choose(self, &call, NULL, &variant))
            continue;
        if (random_one_in(&self->random, 4))
            mutate(self, &call, NULL, self->family->knob_count / 2, &variant);
        struct recipe recipe = add_job(self, &call, &variant);
        add_similar_jobs(self, &call, &variant, &recipe);
        return true;
    }
    return false;
}

static void cover_the_rest(struct scheduler *self)
{
    for (int knob = 0; knob < self->family->knob_count; knob++) {
        for (int slot = 0; slot < VALUE_SLOTS; slot++) {
            const struct value *value = &self->values[knob][slot];
            if (value->offered && !value->covered)
                add_job(self, &value->call, &value->variant);
        }
    }
}

struct schedule schedule_make(const struct family *family, const struct target *target,
                              uint64_t seed, int recipes, bool complete)
{
    struct scheduler *self = host_allocate(1, sizeof *self);
    self->family = family;
    self->target = target;
    self->random.state = seed;
    self->schedule = schedule_empty();
    while (recipes > 0 && add_recipe(self))
        recipes--;
    if (complete)
        cover_the_rest(self);
    struct schedule schedule = self->schedule;
    free(self);
    return schedule;
}

void schedule_free(struct schedule *schedule)
{
    free(schedule->recipes);
    free(schedule->jobs);
}
