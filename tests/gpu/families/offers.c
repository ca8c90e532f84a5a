#include "offers.h"

#include <stdlib.h>

#include "jit/build.h"
#include "jit/numbers.h"
#include "support/settings.h"
#include "tests/support/random.h"

enum { FEW_ROWS = 3 };

static void move_to_front(struct candidate *items, int64_t index)
{
    struct candidate chosen = items[index];
    items[index] = items[0];
    items[0] = chosen;
}

struct candidates family_candidates(const struct family *family, const struct problem *problem,
                                    const struct target *target)
{
    struct candidates candidates = {.problem = problem, .target = target};
    family->enumerate(&candidates);
    assert_false(candidates.out_of_memory);
    for (int i = 0; i < candidates.count; i++) {
        struct candidate *item = &candidates.items[i];
        item->model_ns = family->cost(problem, target, &item->variant);
        if (item->model_ns < candidates.items[0].model_ns)
            move_to_front(candidates.items, i);
    }
    return candidates;
}

bool family_takes(const struct family *family, const struct call *call, const struct target *target)
{
    struct problem problem = problem_of(call);
    struct variant fallback = variant_default(family);
    if (!variant_objection(&fallback, &problem, target))
        return true;
    struct candidates candidates = family_candidates(family, &problem, target);
    bool offers = candidates.count > 0;
    candidates_free(&candidates);
    return offers;
}

bool family_takes_type(const struct family *family, jit_dtype dtype, const struct target *target)
{
    struct call calls[] = {call_linear(512, 512, 512), call_linear(FEW_ROWS, 512, 512)};
    calls[0].dtype = calls[1].dtype = dtype;
    return family_takes(family, &calls[0], target) || family_takes(family, &calls[1], target);
}

struct call family_adapt(const struct family *family, struct call call, const struct target *target)
{
    if (!family_takes_type(family, call.dtype, target))
        call.dtype = JIT_F32;
    if (!family_takes(family, &call, target))
        call.m = FEW_ROWS;
    return call;
}

/* Every family is meant for Hopper. */
static void skip_unless_meant_for(const struct family *family, const struct target *target)
{
    bool meant = target->wgmma;
    for (jit_dtype dtype = JIT_F32; dtype <= DTYPE_TF32X3 && !meant; dtype++)
        meant = family_takes_type(family, dtype, target);
    if (!meant)
        skip();
}

void family_was_not_run(const struct family *family, const struct target *target)
{
    skip_unless_meant_for(family, target);
    fail_msg("no variant of the family %s was run", family->name);
}

struct variant variant_from(const char *text, const struct target *target)
{
    struct variant variant = {0};
    assert_ok(variant_parse(&gemm_operation, text, &variant));
    skip_unless_meant_for(variant.family, target);
    return variant;
}

int family_find_knob(const struct family *family, const char *name)
{
    for (int i = 0; i < family->knob_count; i++)
        if (strcmp(family->knobs[i].name, name) == 0)
            return i;
    return -1;
}

int family_knob(const struct family *family, const char *name)
{
    int knob = family_find_knob(family, name);
    if (knob >= 0)
        return knob;
    fail_msg("the family %s has no knob %s", family->name, name);
    return 0;
}

/* Compiles the variants together and drops those that the tuner would. Returns how many remain. */
static int keep_sound(const struct problem *problem, const struct target *target,
                      struct variant *variants, int count)
{
    struct recipe *recipes = host_allocate(count, sizeof *recipes);
    for (int i = 0; i < count; i++)
        recipes[i] = variant_recipe(&variants[i], problem, target);
    struct build *build = NULL;
    assert_ok(build_start(recipes, count, &build));
    for (struct built built; build_next(build, &built);)
        if (built.status == STATUS_OK && built.binary->degraded)
            variants[built.index].family = NULL;
    build_finish(build);
    free(recipes);

    int kept = 0;
    for (int i = 0; i < count; i++)
        if (variants[i].family)
            variants[kept++] = variants[i];
    return kept;
}

int variants_sample(const struct family *family, const struct problem *problem,
                    const struct target *target, int most, struct variant *variants)
{
    struct candidates candidates = family_candidates(family, problem, target);
    struct variant fallback = variant_default(family);
    if (candidates.count == 0)
        candidates_offer(&candidates, &fallback);
    struct random random = {settings_seed()};
    int count = 0;
    for (int i = 0; i < candidates.count && count < most && count < settings_scaled(most); i++) {
        if (i > 0)
            move_to_front(&candidates.items[i],
                          random_between(&random, 0, candidates.count - i - 1));
        variants[count++] = candidates.items[i].variant;
    }
    candidates_free(&candidates);
    return count > 0 ? keep_sound(problem, target, variants, count) : 0;
}

bool variant_set_groups(struct variant *variant, const struct problem *problem,
                        const struct target *target, int most)
{
    int knob = family_find_knob(variant->family, "groups");
    for (int groups = most; knob >= 0 && groups > 1; groups--) {
        variant->knobs[knob] = groups;
        if (!variant_objection(variant, problem, target))
            return true;
    }
    return false;
}
