#include "tests/support/launches.h"

#include "autotune/plan.h"
#include "autotune/trial.h"
#include "jit/build.h"
#include "tests/support/problems.h"

enum { MOST_FAMILIES = 16 };

static const char *const architectures[] = {"sm_75", "sm_80",  "sm_86", "sm_89",
                                            "sm_90", "sm_100", "sm_120"};

/* Compiling every candidate would take hours, so each family's first binary serves for them all.
 * Variants that need a workspace have a kernel more, and so a binary of their own. */
static const struct binary *stand_ins[MOST_FAMILIES][2];

int open_roomy_device(void **state)
{
    device_open_with_cubins(state);
    fake_gpu(0)->memory_bytes = (size_t)1 << 60;
    fake_gpu(0)->ignores_launch_bounds = true;
    memset((void *)stand_ins, 0, sizeof stand_ins);
    return 0;
}

static int family_index(const struct operation *operation, const struct family *family)
{
    int index = 0;
    while (operation->families[index] != family)
        index++;
    return index;
}

static struct block stated;
static int launches_as_stated;

static double compare_with_stated(const struct fake_run *run)
{
    launches_as_stated += strcmp(run->kernel, stated.kernel) == 0 &&
                          (int)run->threads == stated.threads &&
                          (int)run->shared_bytes == stated.shared_bytes;
    return FAKE_KERNEL_NS;
}

static void assert_launches(const struct problem *problem, const struct variant *variant,
                            const void *operands)
{
    struct context *context = device_context();
    const struct binary **binary = &stand_ins[family_index(problem->operation, variant->family)]
                                             [variant_needs_workspace(variant, problem)];
    struct recipe recipe = variant_recipe(variant, problem, &context->target);
    if (!*binary)
        assert_ok(build_one(&recipe, binary));
    struct plan plan;
    assert_non_null(variant->family->block);
    stated = variant->family->block(problem, &context->target, variant);
    launches_as_stated = 0;
    fake_set_kernel(compare_with_stated);
    status outcome = plan_make(context, problem, variant, *binary, &plan);
    if (outcome == STATUS_OK)
        outcome = plan_launch(&plan, operands, NULL);
    assert_that(outcome == STATUS_OK && fake_take_misuses() == 0, "%s for %s: %s",
                variant_format(variant).text, problem_format(problem).text, failure_text());
    assert_that(launches_as_stated > 0, "%s misstates its block", variant_format(variant).text);
}

void check_as_offered(const struct problem *problem, const struct variant *variant,
                      const void *operands, struct random *random)
{
    (void)random;
    assert_launches(problem, variant, operands);
}

void check_polished(const struct problem *problem, const struct variant *variant,
                    const void *operands, struct random *random)
{
    (void)random;
    const struct target *target = &device_context()->target;
    struct recipe recipe = variant_recipe(variant, problem, target);
    for (int index = 0; index < variant->family->knob_count; index++) {
        const struct knob *knob = &variant->family->knobs[index];
        for (int i = 0; i < knob->polish_count; i++) {
            struct variant polished = *variant;
            polished.knobs[index] = knob->polish[i];
            assert_in_range(knob->polish[i] - knob->lowest, 0, knob->highest - knob->lowest);
            if (variant_objection(&polished, problem, target))
                continue;
            struct recipe other = variant_recipe(&polished, problem, target);
            assert_that(recipe_equal(&recipe, &other), "%s is compiled in", knob->name);
            assert_launches(problem, &polished, operands);
        }
    }
}

void check_mutated(const struct problem *problem, const struct variant *variant,
                   const void *operands, struct random *random)
{
    const struct target *target = &device_context()->target;
    const struct family *family = variant->family;
    struct variant mutated = *variant;
    for (int changes = 0; changes < 3 && family->knob_count > 0; changes++) {
        int64_t index = random_between(random, 0, family->knob_count - 1);
        const struct knob *knob = &family->knobs[index];
        mutated.knobs[index] = (int)random_between(random, knob->lowest, knob->highest);
        if (variant_objection(&mutated, problem, target))
            continue;
        assert_true(family->cost(problem, target, &mutated) > 0);
        assert_launches(problem, &mutated, operands);
    }
}

void check_candidates(const struct problem *problem, const void *operands, int thinning,
                      candidate_check *check, struct random *random)
{
    struct candidates candidates;
    assert_ok(candidates_rank(problem, &device_context()->target, &candidates));
    for (int i = 0; i < candidates.count; i++)
        if (random_one_in(random, thinning))
            check(problem, &candidates.items[i].variant, operands, random);
    candidates_free(&candidates);
}

void check_candidates_in_trial(const struct problem *problem, int thinning, candidate_check *check,
                               struct random *random)
{
    struct trial trial;
    assert_ok(trial_open(device_context(), problem, &trial));
    check_candidates(problem, trial_operands(&trial, 0), thinning, check, random);
    trial_close(&trial);
}

void assert_each_family_launched(const struct operation *operation)
{
    for (int i = 0; i < operation->family_count; i++)
        assert_that(stand_ins[i][false], "%s was never offered", operation->families[i]->name);
}

void assert_ranked_on_any_gpu(const struct problem *problem, struct random *random)
{
    struct target target = target_named(RANDOM_CHOICE(random, architectures));
    struct candidates candidates;
    assert_ok(candidates_rank(problem, &target, &candidates));
    bool has_last = false;
    for (int i = 0; i < candidates.count; i++) {
        const struct candidate *candidate = &candidates.items[i];
        has_last |= candidate->variant.family == operation_plain_family(problem->operation);
        assert_that(isfinite(candidate->model_ns) && candidate->model_ns > 0, "%s for %s",
                    variant_format(&candidate->variant).text, problem_format(problem).text);
    }
    assert_true(has_last || strstr(problem_format(problem).text, "reproducible=1"));
    candidates_shortlist(&candidates);
    assert_true(candidates.count > 0);
    candidates_free(&candidates);
}
