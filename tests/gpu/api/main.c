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
        cmocka_unit_test(operands_may_be_panels_of_one_matrix),
        cmocka_unit_test(f64_updates_of_a_blocked_lu_are_exact),
        cmocka_unit_test(offsets_pass_two_to_the_31),
        cmocka_unit_test(batch_may_be_longer_than_65535),
        cmocka_unit_test(batch_offsets_pass_two_to_the_31),
        cmocka_unit_test(identity_changes_no_value_unless_tf32_is_asked_for),
        cmocka_unit_test(tf32_rounds_its_inputs_to_the_nearest),
        cmocka_unit_test(tf32x3_is_about_as_accurate_as_f32),
        cmocka_unit_test(tf32x3_infinities_spoil_only_their_own_sums),
        cmocka_unit_test(tf32x3_stays_finite_on_the_largest_floats),
        cmocka_unit_test(tf32x3_stays_accurate_on_tiny_floats),
        cmocka_unit_test(usual_layers_are_fused_in_both_layouts),
        cmocka_unit_test(the_residual_may_be_d_itself),
        cmocka_unit_test(tuning_a_fused_call_updates_d_only_once),
        cmocka_unit_test(device_scalars_are_read_at_each_replay),
        cmocka_unit_test(mistake_in_the_text_is_blamed_on_its_line),
        cmocka_unit_test(activations_are_right_at_the_extremes),
        cmocka_unit_test(callers_workspace_may_be_of_any_size),
        cmocka_unit_test(max_sms_bounds_the_grid_of_every_kernel),
        cmocka_unit_test(repacked_operands_stay_apart_on_several_streams),
        cmocka_unit_test(captured_call_repacks_at_each_replay),
        cmocka_unit_test(tuning_updates_c_only_once),
        cmocka_unit_test(tuned_record_is_right_for_nearby_sizes),
        cmocka_unit_test(tuned_record_does_no_harm_to_shifted_operands),
        cmocka_unit_test(deep_sums_are_right_whether_estimated_or_tuned),
        cmocka_unit_test(cold_call_keeps_a_capture_valid),
        cmocka_unit_test(calls_keep_their_place_in_each_kind_of_stream),
        cmocka_unit_test(first_call_may_come_from_a_new_thread),
        cmocka_unit_test(stream_of_another_context_runs_there),
        cmocka_unit_test(unaligned_calls_succeed_with_the_gpu_nearly_full),
        cmocka_unit_test(calls_after_a_release_start_from_the_disk),
        cmocka_unit_test(second_process_does_not_load_nvrtc),
        cmocka_unit_test(second_process_keeps_other_kinds_of_call_apart),
    };
    return suite_run("api", tests, sizeof tests / sizeof tests[0], argc > 1 ? argv[1] : NULL);
}
