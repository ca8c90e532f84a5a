/* Properties of every attention family's host code, on seeded random problems. */
#include "tests/support/attention_calls.h"
#include "tests/support/launches.h"
#include "tests/support/problems.h"

/* Near a power of two, or anywhere below it. */
static int64_t random_count(struct random *random, int most_bits)
{
    int64_t power = 1LL << random_between(random, 0, most_bits);
    if (random_one_in(random, 2))
        return random_between(random, 1, power);
    return max64(1, power + random_between(random, -1, 1));
}

/* A trial refuses operands that no GPU could hold. */
static bool fits_a_trial(const struct problem *problem)
{
    struct attention a = attention_of(problem);
    double elements =
        (double)(a.batch * (a.heads * a.q_len + a.kv_heads * (a.kv_len + a.page)) * a.dim);
    return elements + (a.mask ? (double)(a.q_len * a.kv_len) : 0) < 0x1p36;
}

/* Any mix of features, with sizes from the smallest to beyond what a grid's y or z holds. */
static struct problem random_problem(struct random *random)
{
    static const int groups[] = {1, 1, 3, 4, 7, 8, 32};
    struct problem problem;
    do {
        jit_attention_args args = random_attention_call(random);
        problem = problem_of_attention_call(&args, NULL);
        struct attention a = attention_of(&problem);
        a.batch = random_count(random, random_one_in(random, 10) ? 17 : 5);
        a.kv_heads = random_count(random, 4);
        a.heads = a.kv_heads * RANDOM_CHOICE(random, groups);
        a.q_len = random_count(random, random_one_in(random, 2) ? 17 : 3);
        a.kv_len = random_one_in(random, 50) ? 0 : random_count(random, 18);
        a.dim = 8 * random_count(random, 7);
        a.reproducible = random_one_in(random, 5);
        problem = attention_problem(&a);
    } while (attention_settle(&problem) != STATUS_OK || !fits_a_trial(&problem));
    return problem;
}

static void for_random_problems(int count, int thinning, candidate_check *check)
{
    struct random random = {(uint64_t)count};
    for (int i = 0; i < count; i++) {
        struct problem problem = random_problem(&random);
        check_candidates_in_trial(&problem, thinning, check, &random);
    }
}

TEST(every_legal_problem_has_candidates_with_finite_costs_on_every_architecture)
{
    struct random random = {1};
    for (int i = 0; i < 2000; i++) {
        struct problem problem = random_problem(&random);
        assert_ranked_on_any_gpu(&problem, &random);
    }
}

TEST(every_head_dimension_is_served_in_the_reproducible_mode)
{
    struct random random = {2};
    for (int i = 0; i < 8 * ATTENTION_WIDEST; i += 8) {
        struct problem problem = random_problem(&random);
        struct attention a = attention_of(&problem);
        a.dim = 8 + i % ATTENTION_WIDEST;
        a.reproducible = 1;
        if (i / ATTENTION_WIDEST % 2 && a.kv_len > 0) { /* the features that take most registers */
            a.mask = MASK_F32;
            a.page = 64;
            a.kv_lengths = LENGTHS_DEVICE;
        }
        problem = attention_problem(&a);
        assert_ranked_on_any_gpu(&problem, &random);
    }
}

static struct variant first_choice(const char *arch, const char *text)
{
    struct target target = target_named(arch);
    struct problem problem = problem_from(text);
    struct candidates candidates;
    assert_ok(candidates_rank(&problem, &target, &candidates));
    struct variant first = candidates.items[0].variant;
    candidates_free(&candidates);
    return first;
}

TEST(a_long_cache_is_divided_when_the_queries_cannot_fill_the_gpu)
{
    static const char *const cases[][2] = {
        {"sm_90", "attention:heads=8,kv_heads=1,q_len=256,kv_len=131072,dim=128,causal=1"},
        {"sm_80", "attention:q_len=2048,kv_len=65536,dim=64"},
        {"sm_86", "attention:heads=2,kv_len=32768,dim=1024"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(first_choice(cases[i][0], cases[i][1]).family->name, "decode");
}

TEST(every_candidate_launches_within_the_drivers_limits)
{
    for_random_problems(300, 1, check_as_offered);
    assert_each_family_launched(&attention_operation);
}

TEST(a_gpu_with_few_sms_gets_legal_launches_too)
{
    fake_gpu(0)->sm_count = 16;
    for_random_problems(100, 1, check_as_offered);
}

TEST(polishing_needs_no_compile_and_keeps_launches_legal)
{
    for_random_problems(150, 10, check_polished);
}

TEST(any_variant_that_meets_no_objection_launches)
{
    for_random_problems(200, 1, check_mutated);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        roomy_test(every_legal_problem_has_candidates_with_finite_costs_on_every_architecture),
        roomy_test(every_head_dimension_is_served_in_the_reproducible_mode),
        roomy_test(a_long_cache_is_divided_when_the_queries_cannot_fill_the_gpu),
        roomy_test(every_candidate_launches_within_the_drivers_limits),
        roomy_test(a_gpu_with_few_sms_gets_legal_launches_too),
        roomy_test(polishing_needs_no_compile_and_keeps_launches_legal),
        roomy_test(any_variant_that_meets_no_objection_launches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
