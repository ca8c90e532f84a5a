/* test_service [PATTERN | --list]: what a long-running program relies on. */
#include "support/suite.h"
#include "tests.h"

#define FOR_TYPE(name, dtype)                                                                      \
    {                                                                                              \
        "reproducible_" name "_variants_give_the_same_bits",                                       \
            reproducible_variants_give_the_same_bits, NULL, NULL, &(jit_dtype)                     \
        {                                                                                          \
            dtype                                                                                  \
        }                                                                                          \
    }

int main(int argc, char **argv)
{
    if (argc > 1)
        run_if_second_process(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(eight_threads_make_one_tuning),
        cmocka_unit_test(tuning_leaves_another_threads_captures_valid),
        cmocka_unit_test(graph_outlives_the_thread_that_captured_it),
        cmocka_unit_test(contexts_may_be_destroyed_and_made_again),
        cmocka_unit_test(primary_context_may_be_reset),
        cmocka_unit_test(child_works_if_forked_before_the_gpu_is_used_and_fails_after),
        cmocka_unit_test(reproducible_row_is_the_same_for_any_m),
        cmocka_unit_test(reproducible_bits_are_the_same_from_five_caches),
        FOR_TYPE("bf16", JIT_BF16),
        FOR_TYPE("f16", JIT_F16),
        FOR_TYPE("tf32", JIT_TF32),
        FOR_TYPE("f32", JIT_F32),
        FOR_TYPE("f64", JIT_F64),
        /* Last, because their watchdog ends the process. */
        cmocka_unit_test(loaded_calls_return_beside_a_kernel_that_waits_for_the_host),
        cmocka_unit_test(loaded_calls_are_captured_beside_a_kernel_that_waits_for_the_host),
    };
    return suite_run("service", tests, COUNT_OF(tests), argc > 1 ? argv[1] : NULL);
}
