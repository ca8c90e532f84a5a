/* Properties of every GEMM family's host code, on seeded random calls. */
#include "autotune/trial.h"
#include "tests/support/ex_calls.h"
#include "tests/support/launches.h"
#include "tests/support/problems.h"

/* Checks about one in `thinning` of the candidates of each call. */
static void for_random_calls(int count, int thinning, candidate_check *check)
{
    struct random random = {(uint64_t)count};
    assert_present(device_context()); /* makes it current, for call_allocate */
    for (int i = 0; i < count; i++) {
        struct gemm_call call = random_call(&random);
        CUdeviceptr allocations[3];
        call_allocate(&call, allocations);
        struct gemm_operands operands;
        struct problem problem = problem_of_call(&call, &operands);
        check_candidates(&problem, &operands, thinning, check, &random);
        for (int j = 0; j < COUNT_OF(allocations); j++)
            cu.MemFree(allocations[j]);
    }
}

TEST(every_legal_call_has_candidates_with_finite_costs_on_every_architecture)
{
    struct random random = {1};
    for (int i = 0; i < 2000; i++) {
        struct gemm_call call = random_call(&random);
        struct problem problem = problem_of_call(&call, NULL);
        assert_ranked_on_any_gpu(&problem, &random);
    }
}

static int count_spares(struct candidates candidates)
{
    int count = 0;
    for (int i = 0; i < candidates.count; i++)
        count += !variant_needs_workspace(&candidates.items[i].variant, candidates.problem);
    candidates_free(&candidates);
    return count;
}

TEST(ranking_for_a_spare_skips_no_variant_that_could_be_one)
{
    struct random random = {3};
    struct target target = target_named("sm_90");
    int shorter = 0;
    for (int i = 0; i < 200; i++) {
        struct gemm_call call = random_call(&random);
        struct problem problem = problem_of_call(&call, NULL);
        struct candidates all;
        struct candidates spares;
        assert_ok(candidates_rank(&problem, &target, &all));
        assert_ok(candidates_rank_spares(&problem, &target, &spares));
        shorter += spares.count < all.count;
        assert_int_equal(count_spares(spares), count_spares(all));
    }
    assert_true(shorter > 0);
}

static void assert_served(const struct problem *problem, const struct target *target)
{
    struct gemm g = gemm_of(problem);
    struct candidates candidates;
    assert_ok(candidates_rank(problem, target, &candidates));
    int without_workspace = 0;
    int with_mma = 0;
    int with_plain = 0;
    for (int i = 0; i < candidates.count; i++) {
        const struct variant *variant = &candidates.items[i].variant;
        without_workspace += !variant_needs_workspace(variant, problem);
        with_mma += variant->family == &gemm_mma;
        with_plain += variant->family == &gemm_plain;
    }
    int count = candidates.count;
    candidates_free(&candidates);
    assert_that(without_workspace > 0 && (!g.grouped || without_workspace == count),
                "%s needs a workspace on %s", problem_format(problem).text, target->arch);
    assert_that(with_plain < count || g.k < 128, "%s has only the plain family on %s",
                problem_format(problem).text, target->arch);
    if (g.reproducible && gemm_is_fp8(g.dtype))
        assert_that(with_plain == 0 && (with_mma == 0 || with_mma == count),
                    "%s has kernels whose bits differ on %s", problem_format(problem).text,
                    target->arch);
}

TEST(every_quantised_or_grouped_problem_has_a_fast_kernel_that_needs_no_workspace)
{
    static const char *const architectures[] = {"sm_80", "sm_86",  "sm_89",
                                                "sm_90", "sm_100", "sm_120"};
    struct random random = {2};
    for (int i = 0; i < 4000; i++) {
        struct problem problem = random_quantised_problem(&random);
        struct target target = target_named(RANDOM_CHOICE(&random, architectures));
        assert_ranked_on_any_gpu(&problem, &random);
        assert_served(&problem, &target);
    }
}

static void for_quantised_problems(int count, int thinning, candidate_check *check)
{
    struct random random = {(uint64_t)count};
    for (int i = 0; i < count; i++) {
        struct problem problem = random_quantised_problem(&random);
        check_candidates_in_trial(&problem, thinning, check, &random);
    }
}

TEST(every_candidate_launches_within_the_drivers_limits)
{
    for_random_calls(400, 1, check_as_offered);
    for_quantised_problems(200, 1, check_as_offered);
    assert_each_family_launched(&gemm_operation);
}

TEST(every_candidate_for_a_batch_or_an_epilogue_launches_too)
{
    struct random random = {7};
    for (int i = 0; i < 300; i++) {
        jit_gemm_args call = random_ex_call(&random);
        struct problem problem = problem_of_ex_call(&call, NULL);
        check_candidates_in_trial(&problem, 1, check_as_offered, &random);
    }
}

TEST(a_gpu_with_few_sms_gets_legal_launches_too)
{
    fake_gpu(0)->sm_count = 16;
    for_random_calls(100, 1, check_as_offered);
}

TEST(polishing_needs_no_compile_and_keeps_launches_legal)
{
    for_random_calls(200, 10, check_polished);
    for_quantised_problems(50, 10, check_polished);
}

TEST(any_variant_that_meets_no_objection_launches)
{
    for_random_calls(300, 1, check_mutated);
    for_quantised_problems(100, 1, check_mutated);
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
        roomy_test(ranking_for_a_spare_skips_no_variant_that_could_be_one),
        roomy_test(every_quantised_or_grouped_problem_has_a_fast_kernel_that_needs_no_workspace),
        roomy_test(every_candidate_launches_within_the_drivers_limits),
        roomy_test(every_candidate_for_a_batch_or_an_epilogue_launches_too),
        roomy_test(a_gpu_with_few_sms_gets_legal_launches_too),
        roomy_test(polishing_needs_no_compile_and_keeps_launches_legal),
        roomy_test(any_variant_that_meets_no_objection_launches),
        roomy_test(a_trials_operands_are_of_the_calls_own_kind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
