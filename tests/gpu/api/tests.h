/* The tests of test_api. */
#ifndef TESTS_GPU_API_TESTS_H
#define TESTS_GPU_API_TESTS_H

#include <stdbool.h>

void every_type_works_in_both_layouts(void **state);
void empty_sum_only_scales_c(void **state);
void empty_output_is_not_written(void **state);
void operands_may_be_panels_of_one_matrix(void **state);
void f64_updates_of_a_blocked_lu_are_exact(void **state);
void offsets_pass_two_to_the_31(void **state);

void batch_may_be_longer_than_65535(void **state);
void batch_offsets_pass_two_to_the_31(void **state);

void identity_changes_no_value_unless_tf32_is_asked_for(void **state);
void tf32_rounds_its_inputs_to_the_nearest(void **state);
void tf32x3_is_about_as_accurate_as_f32(void **state);
void tf32x3_infinities_spoil_only_their_own_sums(void **state);
void tf32x3_stays_finite_on_the_largest_floats(void **state);
void tf32x3_stays_accurate_on_tiny_floats(void **state);

void usual_layers_are_fused_in_both_layouts(void **state);
void the_residual_may_be_d_itself(void **state);
void tuning_a_fused_call_updates_d_only_once(void **state);
void device_scalars_are_read_at_each_replay(void **state);
void mistake_in_the_text_is_blamed_on_its_line(void **state);
void activations_are_right_at_the_extremes(void **state);

void callers_workspace_may_be_of_any_size(void **state);
void max_sms_bounds_the_grid_of_every_kernel(void **state);

void repacked_operands_stay_apart_on_several_streams(void **state);
void captured_call_repacks_at_each_replay(void **state);
void unaligned_calls_succeed_with_the_gpu_nearly_full(void **state);

void tuning_updates_c_only_once(void **state);
void tuned_record_is_right_for_nearby_sizes(void **state);
void tuned_record_does_no_harm_to_shifted_operands(void **state);
void deep_sums_are_right_whether_estimated_or_tuned(void **state);

void cold_call_keeps_a_capture_valid(void **state);
void calls_keep_their_place_in_each_kind_of_stream(void **state);
void first_call_may_come_from_a_new_thread(void **state);
void stream_of_another_context_runs_there(void **state);

void calls_after_a_release_start_from_the_disk(void **state);
void second_process_does_not_load_nvrtc(void **state);
void second_process_keeps_other_kinds_of_call_apart(void **state);

/* If the argument names the job of a second process, does it and exits. */
void run_if_second_process(const char *argument);

#endif
