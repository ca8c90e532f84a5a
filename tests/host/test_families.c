/* Properties of every GEMM family's host code, on seeded random calls. */
#include "autotune/trial.h"
#include "jit/build.h"
#include "tests/support/device.h"
#include "tests/support/ex_calls.h"
#include "tests/support/problems.h"

enum { MOST_FAMILIES = 16 };

static const char *const architectures[] = {"sm_75", "sm_80",  "sm_86", "sm_89",
                                            "sm_90", "sm_100", "sm_120"};

/* Compiling every candidate would take hours, so each family's first binary serves for them all.
 * Variants that need a workspace have a kernel more, and so a binary of their own. */
static const struct binary *stand_ins[MOST_FAMILIES][2];

static int open_roomy_device(void **state)
{
    device_open_with_cubins(state);
    fake_gpu(0)->memory_bytes = (size_t)1 << 60;
    fake_gpu(0)->ignores_launch_bounds = true;
    memset((void *)stand_ins, 0, sizeof stand_ins);
    return 0;
}

#define roomy_test(test) cmocka_unit_test_setup_teardown(test, open_roomy_device, device_close)

static int family_index(const struct family *family)
{
    int index = 0;
    while (gemm_operation.families[index] != family)
        index++;
    return index;
}

static void assert_launches(const struct problem *problem, const struct variant *variant,
                            const struct gemm_operands *operands)
{
    struct context *context = device_context();
    const struct binary **binary =
        &stand_ins[family_index(variant->family)][variant_needs_workspace(variant, problem)];
    struct recipe recipe = variant_recipe(variant, problem, &context->target);
    if (!*binary)
        assert_ok(build_one(&recipe, binary));
    struct plan plan;
    long launches = fake_calls("LaunchKernelEx");
    status outcome = plan_make(context, problem, variant, *binary, &plan);
    if (outcome == STATUS_OK)
        outcome = plan_launch(&plan, operands, NULL);
    assert_that(outcome == STATUS_OK && fake_take_misuses() == 0, "%s for %s: %s",
                variant_format(variant).text, problem_format(problem).text, failure_text());
    assert_true(fake_calls("LaunchKernelEx") > launches);
}

typedef void candidate_check(const struct problem *problem, const struct variant *variant,
                             const struct gemm_operands *operands, struct random *random);

/* Checks about one in `thinning` of the candidates of each call. */
static void for_random_calls(int count, int thinning, candidate_check *check)
{
    struct random random = {(uint64_t)count};
    const struct target *target = &device_context()->target;
    for (int i = 0; i < count; i++) {
        struct gemm_call call = random_call(&random);
        CUdeviceptr allocations[3];
        call_allocate(&call, allocations);
        struct gemm_operands operands;
        struct problem problem = problem_of_call(&call, &operands);
        struct candidates candidates;
        assert_ok(candidates_rank(&problem, target, &candidates));
        for (int j = 0; j < candidates.count; j++)
            if (random_one_in(&random, thinning))
                check(&problem, &candidates.items[j].variant, &operands, &random);
        candidates_free(&candidates);
        for (int j = 0; j < COUNT_OF(allocations); j++)
            cu.MemFree(allocations[j]);
    }
}

TEST(every_legal_call_has_candidates_with_finite_costs_on_every_architecture)
{
    const struct family *last = gemm_operation.families[gemm_operation.family_count - 1];
    struct random random = {1};
    for (int i = 0; i < 2000; i++) {
        struct gemm_call call = random_call(&random);
        struct problem problem = problem_of_call(&call, NULL);
        struct target target = target_named(RANDOM_CHOICE(&random, architectures));
        struct candidates candidates;
        assert_ok(candidates_rank(&problem, &target, &candidates));
        bool has_last = false;
        for (int j = 0; j < candidates.count; j++) {
            const struct candidate *candidate = &candidates.items[j];
            has_last |= candidate->variant.family == last;
            assert_that(isfinite(candidate->model_ns) && candidate->model_ns > 0, "%s for %s",
                        variant_format(&candidate->variant).text, problem_format(&problem).text);
        }
        assert_true(has_last);
        candidates_shortlist(&candidates);
        assert_true(candidates.count > 0);
        candidates_free(&candidates);
    }
}

static void check_as_offered(const struct problem *problem, const struct variant *variant,
                             const struct gemm_operands *operands, struct random *random)
{
    (void)random;
    assert_launches(problem, variant, operands);
}

TEST(every_candidate_launches_within_the_drivers_limits)
{
    for_random_calls(400, 1, check_as_offered);
    for (int i = 0; i < gemm_operation.family_count; i++)
        assert_that(stand_ins[i][false], "%s was never offered", gemm_operation.families[i]->name);
}

TEST(every_candidate_for_a_batch_or_an_epilogue_launches_too)
{
    struct random random = {7};
    for (int i = 0; i < 300; i++) {
        jit_gemm_args call = random_ex_call(&random);
        struct problem problem = problem_of_ex_call(&call, NULL);
        struct trial trial;
        struct candidates candidates;
        assert_ok(trial_open(device_context(), &problem, &trial));
        assert_ok(candidates_rank(&problem, &device_context()->target, &candidates));
        for (int j = 0; j < candidates.count; j++)
            assert_launches(&problem, &candidates.items[j].variant, trial_operands(&trial, 0));
        candidates_free(&candidates);
        trial_close(&trial);
    }
}

TEST(a_gpu_with_few_sms_gets_legal_launches_too)
{
    fake_gpu(0)->sm_count = 16;
    for_random_calls(100, 1, check_as_offered);
}

static void check_polished(const struct problem *problem, const struct variant *variant,
                           const struct gemm_operands *operands, struct random *random)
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

TEST(polishing_needs_no_compile_and_keeps_launches_legal)
{
    for_random_calls(200, 10, check_polished);
}

/* As a record from another release, or a user's --variant, might give. */
static void check_mutated(const struct problem *problem, const struct variant *variant,
                          const struct gemm_operands *operands, struct random *random)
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

TEST(any_variant_that_meets_no_objection_launches)
{
    for_random_calls(300, 1, check_mutated);
}

static void assert_inside_allocation(const void *data, struct extent extent, int64_t ld, int bytes)
{
    assert_true(ld >= extent.columns);
    assert_non_null(
        fake_memory((uintptr_t)data, (size_t)(((extent.rows - 1) * ld + extent.columns) * bytes)));
}

static void assert_set_fits(const struct gemm *g, const struct gemm_operands *set)
{
    int bytes = gemm_element_bytes(g->dtype);
    assert_int_equal(set->beta != 0, g->reads_c);
    assert_int_equal(gemm_alignment((uintptr_t)set->c | set->ldc * bytes), g->align_c);
    assert_inside_allocation(set->c, (struct extent){g->m, g->n}, set->ldc, bytes);
    if (g->k == 0)
        return;
    assert_int_equal(gemm_alignment((uintptr_t)set->a | set->lda * bytes), g->align_a);
    assert_int_equal(gemm_alignment((uintptr_t)set->b | set->ldb * bytes), g->align_b);
    assert_inside_allocation(set->a, gemm_extent_a(g), set->lda, bytes);
    assert_inside_allocation(set->b, gemm_extent_b(g), set->ldb, bytes);
}

TEST(a_trials_operands_are_of_the_calls_own_kind)
{
    struct random random = {6};
    for (int i = 0; i < 300; i++) {
        struct gemm_call call = random_call(&random);
        struct problem problem = problem_of_call(&call, NULL);
        struct gemm g = gemm_of(&problem);
        if (max64(g.m, max64(g.n, g.k)) > 1 << 14)
            continue;
        struct trial trial;
        assert_ok(trial_open(device_context(), &problem, &trial));
        assert_set_fits(&g, trial_operands(&trial, 0));
        assert_set_fits(&g, trial_operands(&trial, trial.set_count - 1));
        trial_close(&trial);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        roomy_test(every_legal_call_has_candidates_with_finite_costs_on_every_architecture),
        roomy_test(every_candidate_launches_within_the_drivers_limits),
        roomy_test(every_candidate_for_a_batch_or_an_epilogue_launches_too),
        roomy_test(a_gpu_with_few_sms_gets_legal_launches_too),
        roomy_test(polishing_needs_no_compile_and_keeps_launches_legal),
        roomy_test(any_variant_that_meets_no_objection_launches),
        roomy_test(a_trials_operands_are_of_the_calls_own_kind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
