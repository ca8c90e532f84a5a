#include "schedule.h"

#include <stdlib.h>

#include "draw.h"
#include "picker.h"
#include "traits.h"

enum {
    DRAWS = 2000, /* before concluding that the family takes no such call */
    RIVALS = 6,   /* calls among which the one with the freshest traits starts a recipe */
    STRATA_PER_TYPE = 8,
    TYPES = DTYPE_TF32X3 - JIT_F32 + 1,
    MOST_JOBS = 8192,
};

struct scheduler {
    const struct family *family;
    const struct target *target;
    struct random random;
    struct schedule schedule;
    struct traits traits;
    struct picker *picker;
};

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

/* A job for the variant and for mutants of it that need no other compile. */
static const struct job *add_job(struct scheduler *self, const struct call *call,
                                 const struct variant *variant)
{
    struct job *job = schedule_add(&self->schedule, call, variant, self->target);
    struct problem problem = problem_of(call);
    traits_note(&self->traits, call);
    job->variant_count = picker_take(self->picker, &problem, job->variants, JOB_VARIANTS);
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
        if (picker_suits(self->picker, &problem, &variant, recipe)) {
            picker_choose(self->picker, &call, &problem, recipe, &variant);
            add_job(self, &call, &variant);
            return;
        }
    }
}

static bool draw_first_call(struct scheduler *self, const struct stratum *stratum,
                            struct call *chosen)
{
    int best = -1;
    for (int draws = 0, rivals = 0; draws < DRAWS && rivals < RIVALS; draws++) {
        struct call model = draw_model(&self->random, stratum);
        struct call call =
            draw_call_like(&self->random, &model, stratum->aligned, (struct theme){DATA_WHOLE});
        struct problem problem = problem_of(&call);
        if (!picker_has_choice(self->picker, &problem))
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
    if (!draw_first_call(self, stratum, &call))
        return false;
    struct problem problem = problem_of(&call);
    if (!picker_choose(self->picker, &call, &problem, NULL, &variant))
        return false;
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

struct schedule schedule_make(const struct family *family, const struct target *target,
                              uint64_t seed, int recipes, bool complete)
{
    struct scheduler *self = host_allocate(1, sizeof *self);
    self->family = family;
    self->target = target;
    self->random.state = seed;
    self->schedule = schedule_empty();
    self->picker = picker_open(family, target, &self->random, sizeof(struct call));
    add_recipes(self, seed, recipes, complete);
    struct call call;
    for (struct variant variant; complete && picker_left_out(self->picker, &call, &variant);)
        add_job(self, &call, &variant);
    picker_close(self->picker);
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
