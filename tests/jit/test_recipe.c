/* What a recipe's digest covers, and the targets that recipes are made for. */
#include "tests/support/check.h"
#include "tests/support/toy_sources.h"

static bool digest_changes(const struct recipe *recipe, const char *edited_file)
{
    struct digest before = recipe_digest(recipe);
    toy_edit(edited_file);
    return strcmp(before.hex, recipe_digest(recipe).hex) != 0;
}

TEST(the_digest_is_xxh3_128)
{
    assert_string_equal(digest_of("", 0).hex, "99aa06d3014798d86001c324468d497f");
}

TEST(recipes_are_equal_exactly_when_their_digests_are)
{
    struct recipe recipes[] = {
        toy_recipe("sm_90", 1, TOY_SOUND), toy_recipe("sm_90", 2, TOY_SOUND),
        toy_recipe("sm_80", 1, TOY_SOUND), toy_recipe("sm_90", 0, TOY_BROKEN),
        toy_recipe("sm_90", 1, TOY_SOUND), toy_recipe("sm_90", 1, TOY_SOUND),
        toy_recipe("sm_90", 1, TOY_SOUND), toy_recipe("sm_90", 1, TOY_SOUND),
    };
    recipes[7].line_info = true;
    recipes[4].file = "fallback.cu";
    recipes[5].defines[0].name = "OTHER";
    recipe_define(&recipes[6], "MORE", 0);
    for (int i = 0; i < COUNT_OF(recipes); i++) {
        for (int j = 0; j < COUNT_OF(recipes); j++) {
            struct recipe copy = recipes[j];
            assert_int_equal(recipe_equal(&recipes[i], &copy), i == j);
            assert_int_equal(strcmp(recipe_digest(&recipes[i]).hex, recipe_digest(&copy).hex) == 0,
                             i == j);
        }
    }
}

TEST(editing_the_file_or_any_header_below_it_changes_the_digest)
{
    struct recipe recipe = toy_recipe("sm_90", 1, TOY_SOUND);
    assert_true(digest_changes(&recipe, "toy.cu"));
    assert_true(digest_changes(&recipe, "store.cuh"));
    assert_true(digest_changes(&recipe, "arguments.cuh"));
}

TEST(editing_a_file_that_is_not_included_leaves_the_digest)
{
    struct recipe recipe = toy_recipe("sm_90", 1, TOY_SOUND);
    recipe.file = "fallback.cu";
    assert_false(digest_changes(&recipe, "toy.cu"));
    assert_false(digest_changes(&recipe, "store.cuh"));
}

TEST(hopper_alone_is_built_for_its_own_instructions)
{
    static const char *const names[][2] = {
        {"sm_75", "sm_75"},   {"sm_89", "sm_89"},   {"sm_90", "sm_90a"},
        {"sm_90a", "sm_90a"}, {"sm_100", "sm_100"}, {"sm_120", "sm_120"},
    };
    for (int i = 0; i < COUNT_OF(names); i++) {
        struct target target;
        assert_ok(target_from_arch(names[i][0], &target));
        assert_string_equal(target.arch, names[i][1]);
        assert_int_equal(target.wgmma, target.capability == 90);
    }
}

TEST(an_unknown_architecture_is_refused_with_the_known_ones)
{
    static const char *const names[] = {"", "sm_70", "sm_80a", "sm_9", "90", "compute_90"};
    struct target target;
    for (int i = 0; i < COUNT_OF(names); i++)
        assert_refused(target_from_arch(names[i], &target), STATUS_INVALID, "sm_90a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_digest_is_xxh3_128),
        cmocka_unit_test(recipes_are_equal_exactly_when_their_digests_are),
        cmocka_unit_test(editing_the_file_or_any_header_below_it_changes_the_digest),
        cmocka_unit_test(editing_a_file_that_is_not_included_leaves_the_digest),
        cmocka_unit_test(hopper_alone_is_built_for_its_own_instructions),
        cmocka_unit_test(an_unknown_architecture_is_refused_with_the_known_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
