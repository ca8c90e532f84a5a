#include "agenda.h"

#include "draw.h"
#include "families/picker.h"
#include "jit/numbers.h"
#include "support/settings.h"

enum {
    DRAWS = 1000, /* before concluding that there is no such call */
    FUSSY_DRAWS = 30,
    RIVALS = 4, /* models among which the one with the freshest traits starts a recipe */
    TRAITS = 10,
    TRAIT_VALUES = ATTENTION_WIDEST + 1,
};

struct drafter {
    const struct target *target;
    jit_dtype kept;
    struct random random;
    struct picker *picker;
    struct docket docket;
    bool met[TRAITS][TRAIT_VALUES];
};

/* Counts the model's traits that have not been met, and perhaps notes them as met. */
static int count_fresh(struct drafter *self, const struct model *model, bool note)
{
    const struct spec *spec = &model->spec;
    int64_t band = (spec->causal != JIT_CAUSAL_NONE) + spec->window;
    int64_t mask = spec->mask == JIT_F32 ? 2 : spec->mask != 0;
    int64_t lengths = (int64_t)SPACINGS * spec->queries + spec->keys;
    const int64_t traits[TRAITS] = {
        spec->dim,
        spec->heads,
        spec->page_rows,
        lengths,
        3 * band + mask,
        3 * (int64_t)spec->dtype + mask,
        2 * mask + (spec->softcap != 0),
        4 * band + 2 * (int64_t)(lengths != 0) + spec->lse,
        2 * band + (spec->page_rows != 0),
        2 * (int64_t)model->unaligned + (spec->page_rows != 0),
    };
    int fresh = 0;
    for (int i = 0; i < TRAITS; i++) {
        fresh += !self->met[i][traits[i]];
        self->met[i][traits[i]] |= note;
    }
    return fresh;
}

static void add_task(struct drafter *self, struct spec *spec, const struct variant *variant)
{
    struct task task = {spec, spec_problem(spec), {*variant}};
    task.variant_count = picker_take(self->picker, &task.problem, task.variants, TASK_VARIANTS);
    if (spec->dtype == self->kept)
        docket_add(&self->docket, task, sizeof *spec, self->target);
}

static bool would_be_chosen(const struct drafter *self, const struct family *family,
                            const struct problem *problem)
{
    struct candidates candidates;
    assert_ok(candidates_rank(problem, self->target, &candidates));
    bool chosen = candidates.items[0].variant.family == family;
    candidates_free(&candidates);
    return chosen;
}

/* Another call for the recipe, with a variant that is offered for it or else with the first one.
 * Half the time it looks first for a call that the model would give to the family. */
static void add_similar_task(struct drafter *self, const struct model *model,
                             const struct recipe *recipe, struct variant variant,
                             enum scores scores)
{
    int fussy_draws = random_one_in(&self->random, 2) ? FUSSY_DRAWS : 0;
    for (int draws = 0; draws < DRAWS; draws++) {
        struct spec spec = draw_spec(&self->random, model, draws % 2, scores);
        struct problem problem = spec_problem(&spec);
        if (picker_suits(self->picker, &problem, &variant, recipe) &&
            (draws >= fussy_draws || would_be_chosen(self, variant.family, &problem))) {
            picker_choose(self->picker, &spec, &problem, recipe, &variant);
            add_task(self, &spec, &variant);
            return;
        }
    }
}

/* Most real calls use no feature but the causal mask. */
static struct model bare(const struct model *model)
{
    const struct spec *spec = &model->spec;
    return (struct model){
        {.heads = spec->heads, .dim = spec->dim, .dtype = spec->dtype, .causal = spec->causal}};
}

static bool draw_first(struct drafter *self, jit_dtype dtype, bool simple, struct model *chosen,
                       struct spec *first)
{
    int best = -1;
    for (int draws = 0, rivals = 0; draws < DRAWS && rivals < RIVALS; draws++) {
        struct model model = draw_features(&self->random, dtype);
        if (simple && draws < DRAWS / 2)
            model = bare(&model);
        struct spec spec = draw_spec(&self->random, &model, true, SCORES_NORMAL);
        struct problem problem = spec_problem(&spec);
        if (!picker_has_choice(self->picker, &problem))
            continue;
        rivals++;
        int fresh = count_fresh(self, &model, false);
        if (fresh > best) {
            best = fresh;
            *chosen = model;
            *first = spec;
        }
    }
    return best >= 0;
}

static bool add_recipe(struct drafter *self, jit_dtype dtype, bool simple)
{
    struct model model;
    struct spec spec;
    struct variant variant;
    if (!draw_first(self, dtype, simple, &model, &spec))
        return false;
    count_fresh(self, &model, true);
    struct problem problem = spec_problem(&spec);
    assert_true(picker_choose(self->picker, &spec, &problem, NULL, &variant));
    struct recipe recipe = variant_recipe(&variant, &problem, self->target);
    add_task(self, &spec, &variant);
    for (enum scores scores = SCORES_NORMAL + 1; scores < SCORES_KINDS; scores++)
        add_similar_task(self, &model, &recipe, variant, scores);
    return true;
}

struct docket agenda_make(const struct family *family, const struct target *target, int recipes,
                          bool complete, jit_dtype dtype)
{
    struct drafter self = {target, dtype, {settings_seed()}};
    /* Each family meets other calls. */
    for (const char *letter = family->name; *letter; letter++)
        self.random.state = random_bits(&self.random) + (unsigned char)*letter;
    self.picker = picker_open(family, target, &self.random, sizeof(struct spec));
    for (int i = 0; i < max64(recipes, 2); i++)
        if (!add_recipe(&self, i % 2 ? JIT_F16 : JIT_BF16, i % 5 == 0))
            break;
    struct spec spec;
    struct variant variant;
    for (int i = 0; complete && i < recipes / 2 && picker_left_out(self.picker, &spec, &variant);
         i++)
        add_task(&self, &spec, &variant);
    picker_close(self.picker);
    return self.docket;
}
