/* Buckets, and lists of candidates. */
#include "tests/support/random.h"
#include "tests/support/toy.h"

static bool share_bucket(struct problem a, struct problem b)
{
    return strcmp(problem_bucket(&a).hex, problem_bucket(&b).hex) == 0;
}

TEST(a_bucket_ends_at_or_a_little_above_each_of_its_sizes)
{
    struct random random = {1};
    for (int i = 0; i < 10000; i++) {
        int64_t size = random_between(&random, 1, INT64_MAX >> random_between(&random, 1, 60));
        int64_t end = size_bucket(size);
        assert_true(end >= size);
        assert_true(end - size < (size > 256 ? size / 4 : 64));
        assert_int_equal(size_bucket(end), end);
        assert_int_equal(size_bucket(random_between(&random, size, end)), end);
    }
    assert_int_equal(size_bucket(INT64_MAX), INT64_MAX);
}

TEST(sizes_up_to_4096_fall_into_25_buckets)
{
    int buckets = 0;
    for (int64_t size = 1; size <= 4096; size = size_bucket(size) + 1)
        buckets++;
    assert_int_equal(buckets, 25);
}

TEST(problems_share_a_bucket_only_if_they_differ_in_near_sizes)
{
    struct problem green = toy_problem(1000);
    green.values[1] = TOY_GREEN;
    assert_true(share_bucket(toy_problem(1000), toy_problem(1024)));
    assert_false(share_bucket(toy_problem(1024), toy_problem(1025)));
    assert_false(share_bucket(toy_problem(1000), green));
}

TEST(ranking_drops_the_illegal_and_puts_the_models_favourite_first)
{
    static const int expected[] = {0, 2, 3, TOY_FALLBACK};
    struct problem problem = toy_problem(1000);
    struct candidates candidates;
    toy.codes[1].largest_size = 999;
    assert_ok(candidates_rank(&problem, &device_context()->target, &candidates));
    assert_int_equal(candidates.count, COUNT_OF(expected));
    for (int i = 0; i < COUNT_OF(expected); i++)
        assert_int_equal(toy_code_of(&candidates.items[i].variant), expected[i]);

    struct variant out_of_range = toy_variant(0);
    out_of_range.knobs[TOY_ORDER] = TOY_ORDERS;
    assert_false(candidates_offer(&candidates, &out_of_range));
    candidates_free(&candidates);
}

TEST(variants_that_differ_only_at_run_time_share_a_recipe)
{
    struct problem problem = toy_problem(1000);
    struct candidates candidates;
    toy.code_count = 2;
    assert_ok(candidates_rank(&problem, &device_context()->target, &candidates));
    struct variant reordered = toy_variant(1);
    reordered.knobs[TOY_ORDER] = 1;
    assert_true(candidates_offer(&candidates, &reordered));

    struct recipe *recipes = NULL;
    int count = 0;
    int recipe_of[4];
    assert_ok(candidates_recipes(&candidates, &recipes, &count, recipe_of));
    assert_int_equal(count, 3);
    assert_memory_equal(recipe_of, ((int[]){0, 1, 2, 1}), sizeof recipe_of);
    free(recipes);
    candidates_free(&candidates);
}

TEST(forcing_an_illegal_variant_gives_its_familys_objection)
{
    struct problem problem = toy_problem(1000);
    struct variant variant = toy_variant(1);
    struct plan plan;
    toy.codes[1].largest_size = 999;
    assert_refused(plan_force(device_context(), &problem, &variant, &plan), STATUS_UNSUPPORTED,
                   "the size is too large");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        toy_test(a_bucket_ends_at_or_a_little_above_each_of_its_sizes),
        toy_test(sizes_up_to_4096_fall_into_25_buckets),
        toy_test(problems_share_a_bucket_only_if_they_differ_in_near_sizes),
        toy_test(ranking_drops_the_illegal_and_puts_the_models_favourite_first),
        toy_test(variants_that_differ_only_at_run_time_share_a_recipe),
        toy_test(forcing_an_illegal_variant_gives_its_familys_objection),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
