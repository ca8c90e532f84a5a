/* jitgemm probe as a user meets it. */
#include "tests/support/printed.h"

#define PROBE(...) RUN(with_fake_driver, JITGEMM_COMMAND, "probe", __VA_ARGS__)
#define WITHOUT_GPU(...) RUN(with_no_driver, JITGEMM_COMMAND, "probe", __VA_ARGS__)

static void assert_picks(const char *first, const char *second, const char *expected)
{
    char names[512] = "";
    size_t index = 0;
    json_t *row = NULL;
    json_t *rows = member(succeeded(WITHOUT_GPU("--list", "--json", first, second)), "results");
    json_array_foreach (rows, index, row)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s ", text(row, "name"));
    assert_string_equal(names, expected);
}

TEST(names_groups_and_patterns_pick_each_measurement_once)
{
    assert_picks("banks.1", NULL, "banks.1 ");
    assert_picks("ex2", "l1", "l1.read l1.latency ex2.rate ex2.latency ");
    assert_picks("fma.f32", "fma.f32.latency", "fma.f32 fma.f32.latency ");
    assert_picks("*.bf16", NULL, "mma.bf16 wgmma.bf16 wgmma.bf16.fed ");
}

TEST(the_manual_has_every_measurement)
{
    char *manual = file_read(DATA_FOLDER "/../../docs/probe.md", NULL);
    size_t index = 0;
    json_t *row = NULL;
    json_t *rows = member(succeeded(WITHOUT_GPU("--list", "--json")), "results");
    assert_true(json_array_size(rows) > 0);
    json_array_foreach (rows, index, row)
        assert_contains(manual, text(row, "name"));
    free(manual);
}

TEST(an_unknown_name_is_refused_before_the_gpu_is_looked_for)
{
    assert_fails(WITHOUT_GPU("memory", "mem"), "no measurement is named 'mem'");
    assert_fails(WITHOUT_GPU(""), "no measurement is named ''");
    assert_fails(WITHOUT_GPU(NULL), "needs a GPU");
    assert_lacks(WITHOUT_GPU("--help").out, "PROBLEM");
}

TEST(the_table_and_the_json_give_the_same_figure)
{
    /* Every kernel of the double takes 100 microseconds. */
    scratch_share_cubins();
    json_t *report = succeeded(PROBE("graph.kernel", "pcie.to_device", "--json"));
    json_t *row = json_array_get(member(report, "results"), 0);
    assert_true(json_is_null(member(report, "runs_as")));
    assert_string_equal(text(row, "unit"), "us");
    assert_near(json_number_value(member(row, "value")), 100, 1e-3);
    row = json_array_get(member(report, "results"), 1);
    assert_string_equal(text(row, "unit"), "GB/s");
    assert_true(json_number_value(member(row, "value")) > 0);
    assert_contains(PROBE("graph.kernel").out, " 100 us ");
}

TEST(what_the_gpu_lacks_is_shown_and_is_no_failure)
{
    static const char turing[] = "FAKE_CUDA_CAPABILITY=75";
    struct outcome table = RUN(with_fake_driver, turing, JITGEMM_COMMAND, "probe", "tma", "wgmma");
    assert_succeeded(table);
    assert_contains(table.out, "needs sm_90");
    assert_contains(table.out, "needs Hopper");
    json_t *report =
        succeeded(RUN(with_fake_driver, turing, JITGEMM_COMMAND, "probe", "mma.bf16", "--json"));
    json_t *row = json_array_get(member(report, "results"), 0);
    assert_true(json_is_null(member(row, "value")));
    assert_string_equal(text(row, "absent"), "needs sm_80");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(names_groups_and_patterns_pick_each_measurement_once),
        scratch_test(the_manual_has_every_measurement),
        scratch_test(an_unknown_name_is_refused_before_the_gpu_is_looked_for),
        scratch_test(the_table_and_the_json_give_the_same_figure),
        scratch_test(what_the_gpu_lacks_is_shown_and_is_no_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
