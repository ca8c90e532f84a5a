/* jitgemm tune, and the other verbs on a kernel file. Given arguments, this program is the command,
 * on a driver double that runs tests/support/own_kernel.h. */
#include <unistd.h>

#include "tests/support/own_kernel.h"
#include "tests/support/printed.h"
#include "tools/cli/command.h"

static char self[PATH_MAX];

#define COMMAND(...) RUN(self, __VA_ARGS__)

static int open_folder(void **state)
{
    scratch_open(state);
    scratch_share_cubins();
    return chdir(scratch_path("").text);
}

#define folder_test(test) cmocka_unit_test_setup_teardown(test, open_folder, scratch_close)

static const json_t *only_result(struct outcome outcome)
{
    const json_t *results = member(succeeded(outcome), "results");
    assert_int_equal(json_array_size(results), 1);
    return json_array_get(results, 0);
}

static const char *rejection_of(const json_t *result, int threads)
{
    char variant[32];
    snprintf(variant, sizeof variant, "own:THREADS=%d", threads);
    const json_t *candidates = member(result, "candidates");
    size_t i = 0;
    while (strcmp(text(json_array_get(candidates, i), "variant"), variant) != 0)
        i++;
    return text(json_array_get(candidates, i), "rejected");
}

TEST(it_reports_the_race_and_races_again_only_if_asked)
{
    own_write("32, 64, 96, 128", OWN_REFERENCE);
    struct outcome first = COMMAND("tune", "own.cu");
    assert_succeeded(first);
    assert_contains(first.out, "  variant  own:THREADS=64\n");
    assert_contains(first.out, "4 of 4 legal variants, and rejected 2");
    assert_contains(first.out, "own:THREADS=96  wrong result");
    assert_contains(first.out, "own:THREADS=128  own.cu(7): error");

    const json_t *result = only_result(COMMAND("tune", "own.cu", "--json"));
    assert_string_equal(text(result, "origin"), "record");
    assert_int_equal(count(result, "compiled"), 0);
    assert_string_equal(text(only_result(COMMAND("tune", "own.cu", "--json", "--again")), "origin"),
                        "tuned");
    result = only_result(COMMAND("tune", "own.cu", "--json", "--budget", "1"));
    assert_int_equal(count(result, "tried"), 1);
    assert_string_equal(text(result, "variant"), "own:THREADS=32");
}

TEST(the_search_goes_on_after_a_fault_a_hang_and_a_death)
{
    own_write("160, 32, 192, 224, 64", OWN_REFERENCE);
    struct outcome outcome = COMMAND("tune", "own.cu", "--json", "--timeout", "1");
    assert_contains(outcome.err, "own:THREADS=192 hung");
    const json_t *result = only_result(outcome);
    assert_string_equal(text(result, "variant"), "own:THREADS=64");
    assert_true(json_is_false(member(result, "provisional")));
    assert_contains(rejection_of(result, OWN_FAULTS), "crashed: ");
    assert_contains(rejection_of(result, OWN_HANGS), "hung: it had not ended after 1 s");
    assert_contains(rejection_of(result, OWN_DIES), "crashed the process");
}

TEST(a_variant_that_faults_in_a_later_round_is_found)
{
    own_write("256, 64", OWN_REFERENCE);
    struct outcome outcome = COMMAND("tune", "own.cu", "--json");
    assert_contains(outcome.err, "one of 2 variants crashed");
    const json_t *result = only_result(outcome);
    assert_string_equal(text(result, "variant"), "own:THREADS=64");
    assert_contains(rejection_of(result, OWN_FAULTS_LATER), "crashed");
}

TEST(what_cannot_be_tuned_fails_with_its_cause)
{
    own_write("64", OWN_FAULTS);
    assert_fails(COMMAND("tune", "own.cu"), "the reference crashed");
    own_write("160", OWN_REFERENCE);
    assert_fails(COMMAND("tune", "own.cu"), "was rejected; the first: crashed");
    assert_fails(COMMAND("run", "own.cu"), "was rejected; the first: crashed");
    assert_fails(COMMAND("tune", "own.cu:n=7"), "no variant meets the requirements");
    assert_fails(COMMAND("tune", "own.cu:n=0"), "nothing to tune");
    assert_fails(COMMAND("tune", "own.cu", "--budget", "1.5"), "--budget is '1.5'");
    assert_fails(COMMAND("tune", "own.cu", "--timeout", "0"), "--timeout is '0'");
    assert_fails(COMMAND("tune", "own.cu", "--tune", "cached"), "measure or exhaustive");
    assert_fails(COMMAND("tune", "64x64x64"), "takes a kernel file");
    assert_fails(COMMAND("tune"), "name a kernel file");
    assert_fails(COMMAND("tune", "lost.cu"), "lost.cu: No such file");
    assert_fails(RUN(with_no_driver, JITGEMM_COMMAND, "tune", "own.cu"), "--arch");
    assert_fails(COMMAND("shapes", "own.cu"), "use --json");
    scratch_write("bad.cu", "\n#pragma jitgemm tune\n");
    assert_fails(COMMAND("ptx", "bad.cu"), "bad.cu(2): error: expected a name");
}

TEST(the_other_verbs_take_a_kernel_file_and_survive_it)
{
    own_write("160, 32, 64", OWN_REFERENCE);
    const json_t *counts = succeeded(COMMAND("warmup", "own.cu:n=640,1280", "--json"));
    assert_int_equal(count(counts, "tuned"), 2);
    assert_int_equal(count(succeeded(COMMAND("warmup", "own.cu:n=640", "--json")), "tuned"), 0);
    const json_t *result = only_result(COMMAND("run", "own.cu", "--json"));
    assert_string_equal(text(result, "origin"), "tuned");
    assert_string_equal(text(result, "variant"), "own:THREADS=64");
    assert_contains(text(succeeded(COMMAND("ptx", "own.cu", "--json")), "ptx"), "ownILi64E");
    const json_t *explained = succeeded(COMMAND("explain", "own.cu:n=2560", "--json"));
    assert_contains(rejection_of(explained, OWN_FAULTS), "crashed");
    assert_int_equal(count(member(explained, "resources"), "threads"), OWN_FAST);
    assert_contains(COMMAND("explain", "own.cu:n=96", "--arch", "sm_90").out,
                    "2 variants: own.cu(3) requires n % THREADS == 0");
    assert_contains(COMMAND("explain", "own.cu:n=7").out, "No variant is legal, so the reference");
    assert_lacks(COMMAND("run", "own.cu").out, "TFLOP/s");
    assert_contains(COMMAND("cache", "list").out, "own.cu:n=640  own:THREADS=64");
    assert_succeeded(COMMAND("cache", "verify", "--covers", "own.cu"));

    scratch_block_cache();
    assert_string_equal(text(only_result(COMMAND("run", "own.cu", "--json")), "variant"),
                        "own:THREADS=64");
}

TEST(a_tuning_is_shipped_and_kept_wherever_the_file_goes)
{
    own_write("32, 64", OWN_REFERENCE);
    assert_succeeded(COMMAND("tune", "own.cu"));
    assert_int_equal(rename("own.cu", "moved.cu"), 0);
    assert_succeeded(COMMAND("cache", "verify"));
    assert_succeeded(COMMAND("cache", "prune"));
    assert_succeeded(COMMAND("cache", "export", "own.bundle", "moved.cu"));
    setenv("JITGEMM_CACHE_DIR", scratch_path("elsewhere").text, 1);
    assert_succeeded(COMMAND("cache", "import", "own.bundle"));
    const json_t *result =
        only_result(RUN("JITGEMM_NVRTC=/missing", self, "run", "moved.cu", "--json"));
    assert_string_equal(text(result, "origin"), "record");
    assert_string_equal(text(result, "variant"), "own:THREADS=64");
}

TEST(what_is_compiled_without_a_gpu_is_all_that_a_race_needs)
{
    own_write("32, 64, 128", OWN_REFERENCE);
    assert_succeeded(RUN(with_no_driver, JITGEMM_COMMAND, "tune", "own.cu", "--arch", "sm_90"));
    assert_int_equal(count(only_result(COMMAND("tune", "own.cu", "--json")), "compiled"), 0);
    own_write("128", OWN_REFERENCE);
    assert_contains(COMMAND("tune", "own.cu", "--arch", "sm_90").err, "own.cu(7): error");
}

TEST(the_examples_compile_and_the_first_has_under_30_lines)
{
    static const char *const names[] = {"saxpy",           "1_naive",           "2_tiled",
                                        "3_conflict_free", "4_double_buffered", "5_tensor_cores"};
    char path[PATH_MAX];
    for (int i = 0; i < COUNT_OF(names); i++) {
        snprintf(path, sizeof path, "%s/%s.cu", EXAMPLE_FOLDER, names[i]);
        struct outcome outcome = COMMAND("ptx", path, "--arch", "sm_80");
        assert_succeeded(outcome);
        assert_lacks(outcome.err, "reference");
    }
    int lines = 0;
    for (int i = 0; i < 2; i++) {
        char *example = file_read(i ? EXAMPLE_FOLDER "/saxpy.c" : EXAMPLE_FOLDER "/saxpy.cu", NULL);
        for (const char *at = example; *at; at++)
            lines += *at == '\n';
        free(example);
    }
    assert_in_range(lines, 1, 29);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        fake_restart(90);
        fake_set_kernel(own_run);
        return command_main(argc, argv);
    }
    if (!realpath("/proc/self/exe", self))
        return 1;
    const struct CMUnitTest tests[] = {
        folder_test(it_reports_the_race_and_races_again_only_if_asked),
        folder_test(the_search_goes_on_after_a_fault_a_hang_and_a_death),
        folder_test(a_variant_that_faults_in_a_later_round_is_found),
        folder_test(what_cannot_be_tuned_fails_with_its_cause),
        folder_test(the_other_verbs_take_a_kernel_file_and_survive_it),
        folder_test(a_tuning_is_shipped_and_kept_wherever_the_file_goes),
        folder_test(what_is_compiled_without_a_gpu_is_all_that_a_race_needs),
        folder_test(the_examples_compile_and_the_first_has_under_30_lines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
