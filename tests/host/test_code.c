/* jit_get_code. */
#include "jit/counters.h"
#include "tests/support/device.h"

#define PLAIN "plain:tile_m=16,tile_n=16"

TEST(the_code_for_an_architecture_needs_no_driver_and_outlives_a_release)
{
    jit_code *code = NULL;
    long calls = fake_calls(NULL);
    failure_set("an earlier failure");
    assert_ok(jit_get_code("9x9x9", PLAIN, "sm_80", &code));
    assert_int_equal(fake_calls(NULL), calls);
    assert_string_equal(jit_last_error(), "an earlier failure");
    assert_ok(jit_release());
    assert_string_equal(code->variant, PLAIN);
    assert_string_equal(code->arch, "sm_80");
    assert_contains(code->ptx, ".target sm_80");

    CUmodule module = NULL;
    fake_gpu(0)->capability = 80;
    device_context();
    assert_memory_equal(code->cubin, "\177ELF", 4);
    assert_int_equal(cu.ModuleLoadData(&module, code->cubin), CUDA_SUCCESS);
    cu.ModuleUnload(module);
    jit_free_code(code);
    jit_free_code(NULL);
}

TEST(the_code_is_that_of_the_winner_once_there_is_one_and_nothing_is_tuned_for_it)
{
    jit_code *code = NULL;
    long tuned = counter_read(COUNTER_TUNED);
    assert_ok(jit_get_code("9x9x9", NULL, NULL, &code));
    assert_string_equal(code->arch, "sm_90a");
    assert_int_equal(counter_read(COUNTER_TUNED), tuned);
    assert_int_equal(fake_calls("ModuleLoadData"), 0);
    jit_free_code(code);

    assert_ok(jit_preload("9x9x9", NULL));
    assert_ok(jit_get_code("9x9x9", NULL, NULL, &code));
    char winner[512];
    snprintf(winner, sizeof winner, "\"winner\": \"%s\"", code->variant);
    char *record = file_read(scratch_file(".json", 0).text, NULL);
    assert_contains(record, winner);
    free(record);
    jit_free_code(code);
}

TEST(a_bad_argument_is_named_and_gives_no_code)
{
    jit_code stale;
    jit_code *code = &stale;
    assert_refused(jit_get_code(NULL, NULL, "sm_80", &code), JIT_ERROR_INVALID, "problem is NULL");
    assert_null(code);
    assert_refused(jit_get_code("9x9x9", NULL, "sm_80", NULL), JIT_ERROR_INVALID, "code is NULL");
    assert_refused(jit_get_code("9x9", NULL, "sm_80", &code), JIT_ERROR_INVALID, "'9x9'");
    assert_refused(jit_get_code("1,9x9x9", NULL, "sm_80", &code), JIT_ERROR_INVALID, "several");
    assert_refused(jit_get_code("9x9x9", NULL, "sm_5", &code), JIT_ERROR_INVALID, "'sm_5'");
    assert_refused(jit_get_code("9x9x9", "best", "sm_80", &code), JIT_ERROR_INVALID, "'best'");
    assert_refused(jit_get_code("9x9x9", "split", "sm_80", &code), JIT_ERROR_UNSUPPORTED, "Hopper");
    assert_refused(jit_get_code("m=9,n=9,k=9,epilogue=oops", PLAIN, "sm_80", &code),
                   JIT_ERROR_COMPILE, "oops");
    assert_null(code);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        compiling_test(the_code_for_an_architecture_needs_no_driver_and_outlives_a_release),
        compiling_test(
            the_code_is_that_of_the_winner_once_there_is_one_and_nothing_is_tuned_for_it),
        compiling_test(a_bad_argument_is_named_and_gives_no_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
