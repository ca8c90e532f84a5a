/* The caller's source code: keeping it, compiling it, and reporting a mistake in it. */
#include <pthread.h>

#include "jit/build.h"
#include "tests/support/toy.h"

enum { THREADS = 4, TEXTS = 2000 };

static void *intern_many(void *ids)
{
    for (int i = 0; i < TEXTS; i++) {
        char text[16];
        snprintf(text, sizeof text, "%d", i);
        texts_intern("text", text, (int64_t *)ids + i);
    }
    return NULL;
}

TEST(threads_agree_on_each_texts_id)
{
    static int64_t ids[THREADS][TEXTS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, intern_many, ids[i]), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 1; i < THREADS; i++)
        assert_memory_equal(ids[i], ids[0], sizeof ids[0]);
    for (int i = 0; i < TEXTS; i++)
        assert_int_equal(strtol(texts_get(ids[0][i]), NULL, 10), i);
}

static struct recipe recipe_with(const char *text)
{
    struct problem problem = toy_problem(1000);
    struct variant variant = toy_variant(0);
    toy.text = text;
    return variant_recipe(&variant, &problem, &device_context()->target);
}

TEST(recipes_differ_by_their_texts_characters)
{
    char copy[] = "1 + 1";
    const struct recipe recipes[] = {recipe_with("1 + 1"), recipe_with(copy), recipe_with("1 + 2")};
    for (int i = 1; i < COUNT_OF(recipes); i++) {
        assert_int_equal(recipe_equal(&recipes[0], &recipes[i]), i == 1);
        assert_int_equal(
            strcmp(recipe_digest(&recipes[0]).hex, recipe_digest(&recipes[i]).hex) == 0, i == 1);
    }
}

TEST(a_mistake_is_put_down_to_its_line)
{
    static const char *const rows[][2] = {{"unheard_of", "term(1): error"},
                                          {"1 +\nunheard_of\n+ 1", "term(2): error"},
                                          {"1 +\n1 +\n", "term(2): error"}};
    const struct binary *binary = NULL;
    for (int i = 0; i < COUNT_OF(rows); i++) {
        struct recipe recipe = recipe_with(rows[i][0]);
        assert_refused(build_one(&recipe, &binary), STATUS_MISTAKE, rows[i][1]);
    }
}

TEST(a_kernels_own_fault_is_not_put_down_to_the_text)
{
    toy.text = "1 / 0 // which earns a warning";
    toy.codes[0].flaw = TOY_BROKEN;
    assert_int_equal(toy_plan(1000, (struct request){0}).code, 1);
}

TEST(a_mistake_fails_every_mode_that_compiles_and_no_other_kernel_steps_in)
{
    struct problem problem = toy_problem(1000);
    struct plan plan;
    enum origin origin = ORIGIN_MODEL;
    toy.text = "unheard_of";
    toy.code_count = TOY_CODES;
    for (enum tune_mode mode = TUNE_MEASURE; mode < TUNE_CACHED; mode++) {
        assert_refused(
            planner_plan(device_context(), &problem, &(struct request){mode}, &plan, &origin),
            STATUS_MISTAKE, "term(1)");
        assert_refused(planner_precompile(&problem, &device_context()->target, mode),
                       STATUS_MISTAKE, "term(1)");
    }
    assert_int_equal(scratch_count(".json"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        toy_test(threads_agree_on_each_texts_id),
        toy_test(recipes_differ_by_their_texts_characters),
        toy_test(a_mistake_is_put_down_to_its_line),
        toy_test(a_kernels_own_fault_is_not_put_down_to_the_text),
        toy_test(a_mistake_fails_every_mode_that_compiles_and_no_other_kernel_steps_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
