#include "schedule.h"

#include <stdlib.h>

#include "draw.h"
#include "jit/numbers.h"
#include "traits.h"

enum {
    DRAWS = 2000, /* before concluding that the family takes no such call */
    RIVALS = 6,   /* calls among which the one with the freshest traits starts a recipe */
    STRATA_PER_TYPE = 8,
    TYPES = DTYPE_TF32X3 - JIT_F32 + 1,
    VALUE_SLOTS = 2048, /* a knob's values are told apart modulo this */
    MOST_JOBS = 8192,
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
    struct traits traits;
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

/* A job for the variant and for mutants of it that need no other compile. */
static const struct job *add_job(struct scheduler *self, const struct call *call,
                                 const struct variant *variant)
{
    struct job *job = schedule_add(&self->schedule, call, variant, self->target);
    struct recipe recipe = self->schedule.recipes[job->recipe];
    traits_note(&self->traits, call);
    add_variant(self, job, variant);
    for (int i = 1; i < JOB_VARIANTS; i++) {
        struct variant mutant = *variant;
        mutate(self, call, &recipe, i * self->family->knob_count, &mutant);
        add_variant(self, job, &mutant);
    }
    return job;
}

/* Another call for a recipe, with a variant that is offered for it or else with the first one. */
static void add_similar_job(struct scheduler *self, const struct job *first, bool aligned,
                            struct theme theme)
{
    const struct recipe *recipe = &self->schedule.recipes[first->recipe];
    for (int draws = 0; draws < DRAWS; draws++) {
        struct call call = draw_call_like(&self->random, &first->call, aligned, theme);
        struct problem problem = problem_of(&call);
        struct variant variant = first->variants[0];
        if (suits(self, &problem, &variant, recipe)) {
            choose(self, &call, recipe, &variant);
            add_job(self, &call, &variant);
            return;
        }
    }
}

static bool offers_any(const struct scheduler *self, const struct call *call)
{
    struct problem problem = problem_of(call);
    struct candidates candidates = {.problem = &problem, .target = self->target};
    self->family->enumerate(&candidates);
    bool offers = candidates.count > 0;
    candidates_free(&candidates);
    return offers;
}

static bool draw_first_call(struct scheduler *self, const struct stratum *stratum,
                            struct call *chosen)
{
    int best = -1;
    for (int draws = 0, rivals = 0; draws < DRAWS && rivals < RIVALS; draws++) {
        struct call model = draw_model(&self->random, stratum);
        struct call call =
            draw_call_like(&self->random, &model, stratum->aligned, (struct theme){DATA_WHOLE});
        if (!offers_any(self, &call))
            continue;
        rivals++;
        int fresh = traits_count_fresh(&self->traits, &call);
        if (fresh > best) {
            best = fresh;
            *chosen = call;
        }
    }
    return best >= 0;
}

static bool add_recipe(struct scheduler *self, const struct stratum *stratum)
{
    struct call call;
    struct variant variant;
    if (!draw_first_call(self, stratum, &call) || !choose(self, &call, NULL, &variant))
        return false;
    if (random_one_in(&self->random, 4))
        mutate(self, &call, NULL, self->family->knob_count / 2, &variant);
    const struct job *first = add_job(self, &call, &variant);
    struct theme themes[MOST_THEMES];
    int count = draw_themes(&self->random, &call, themes);
    for (int i = 1; i < count; i++)
        add_similar_job(self, first, stratum->aligned, themes[i]);
    return true;
}

/* Of a type's two strata with the same transposes, one is fused; the next round has the other. */
static struct stratum stratum_at(uint64_t seed, jit_dtype dtype, int turn)
{
    uint64_t bits = (seed + 3 * ((uint64_t)dtype + (uint64_t)turn)) % STRATA_PER_TYPE;
    struct stratum stratum = {dtype, bits & 1, bits & 2, bits & 4};
    uint64_t round = seed + dtype + (uint64_t)turn / STRATA_PER_TYPE;
    stratum.fused = (round + stratum.trans_a + stratum.trans_b + stratum.aligned) % 2;
    return stratum;
}

static void add_recipes(struct scheduler *self, uint64_t seed, int recipes, bool complete)
{
    bool declined[TYPES][STRATA_PER_TYPE];
    bool has_recipe[TYPES] = {false};
    for (int type = 0; type < TYPES; type++)
        memset(declined[type], !family_takes_type(self->family, JIT_F32 + type, self->target),
               sizeof declined[type]);
    int added = 0;
    for (int turn = 0; turn < STRATA_PER_TYPE || (added > 0 && added < recipes); turn++) {
        for (int type = 0; type < TYPES; type++) {
            bool wanted =
                added < recipes || !has_recipe[type] || (complete && turn < STRATA_PER_TYPE);
            if (!wanted || declined[type][turn % STRATA_PER_TYPE])
                continue;
            struct stratum stratum = stratum_at(seed, JIT_F32 + type, turn);
            if (add_recipe(self, &stratum)) {
                has_recipe[type] = true;
                added++;
            } else if (turn < STRATA_PER_TYPE) {
                declined[type][turn] = true;
            }
        }
    }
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
    add_recipes(self, seed, recipes, complete);
    if (complete)
        cover_the_rest(self);
    struct schedule schedule = self->schedule;
    free(self);
    return schedule;
}

struct schedule schedule_keep_type(struct schedule schedule, jit_dtype dtype)
{
    struct schedule kept = schedule_empty();
    for (int i = 0; i < schedule.job_count; i++) {
        struct job job = schedule.jobs[i];
        if (job.call.dtype == dtype) {
            job.recipe = find_recipe(&kept, &schedule.recipes[job.recipe]);
            kept.jobs[kept.job_count++] = job;
        }
    }
    schedule_free(&schedule);
    return kept;
}

void schedule_free(struct schedule *schedule)
{
    free(schedule->recipes);
    free(schedule->jobs);
}
