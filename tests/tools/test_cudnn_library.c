/* Which cuDNN the command opens, with a double in its place. */
#include <unistd.h>

#include "tests/support/printed.h"

static void install(const char *name)
{
    assert_int_equal(symlink(FAKE_CUDNN, scratch_path(name).text), 0);
}

static json_t *info(const char *version)
{
    char chosen[2 * PATH_MAX];
    snprintf(chosen, sizeof chosen, "JITGEMM_CUDNN=%s", scratch_path("libcudnn.so.9").text);
    return succeeded(RUN(with_no_driver, chosen, version, JITGEMM_COMMAND, "info", "--json"));
}

static const char *complaint(const char *version)
{
    json_t *all = info(version);
    assert_true(json_is_null(member(all, "cudnn")));
    return text(member(all, "missing"), "cudnn");
}

TEST(the_named_library_is_reported_unless_it_is_too_old)
{
    assert_contains(complaint("FAKE_CUDNN_MINOR=19"), "cannot open JITGEMM_CUDNN");
    install("libcudnn.so.9");
    install("libcudnn_graph.so.9");
    assert_contains(complaint("FAKE_CUDNN_MINOR=18"), "is cuDNN 9.18.1, which is too old");
    json_t *found = member(info("FAKE_CUDNN_MINOR=19"), "cudnn");
    assert_string_equal(text(found, "version"), "9.19.1");
    assert_string_equal(text(found, "path"), scratch_path("libcudnn.so.9").text);
}

TEST(its_parts_come_from_its_own_folder)
{
    install("libcudnn.so.9");
    assert_contains(complaint("FAKE_CUDNN_MINOR=19"), scratch_path("libcudnn_graph.so.9").text);
    install("libcudnn_graph.so.9");
    struct path damaged = scratch_write("libcudnn_heuristic.so.9", "not a library");
    assert_contains(complaint("FAKE_CUDNN_MINOR=19"), damaged.text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_named_library_is_reported_unless_it_is_too_old),
        scratch_test(its_parts_come_from_its_own_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
