/* test_api [PATTERN | --list]: the public API, as a program linked to the shared library meets it.
 */
#include "support/suite.h"
#include "tests.h"

int main(int argc, char **argv)
{
    if (argc > 1)
        run_if_second_process(argv[1]);
    /* Those that call jit_release come last, so that the others share their compiled kernels. */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_works_in_both_layouts),
        cmocka_unit_test(empty_sum_only_scales_c),
        cmocka_unit_test(empty_output_is_not_written),
        cmocka_unit_test(f32_identity_changes_no_value),
        cmocka_unit_test(operands_may_be_panels_of_one_matrix),
        cmocka_unit_test(offsets_pass_two_to_the_31),
        cmocka_unit_test(tuning_updates_c_only_once),
        cmocka_unit_test(tuned_record_is_right_for_nearby_sizes),
        cmocka_unit_test(tuned_record_does_no_harm_to_shifted_operands),
        cmocka_unit_test(deep_sums_are_right_whether_estimated_or_tuned),
        cmocka_unit_test(cold_call_keeps_a_capture_valid),
        cmocka_unit_test(calls_keep_their_place_in_each_kind_of_stream),
        cmocka_unit_test(first_call_may_come_from_a_new_thread),
        cmocka_unit_test(stream_of_another_context_runs_there),
        cmocka_unit_test(calls_after_a_release_start_from_the_disk),
        cmocka_unit_test(second_process_does_not_load_nvrtc),
        cmocka_unit_test(second_process_keeps_other_kinds_of_call_apart),
    };
    return suite_run("api", tests, sizeof tests / sizeof tests[0], argc > 1 ? argv[1] : NULL);
}
