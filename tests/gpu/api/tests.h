/* The tests of test_api. */
#ifndef TESTS_GPU_API_TESTS_H
#define TESTS_GPU_API_TESTS_H

#include <stdbool.h>

void every_type_works_in_both_layouts(void **state);
void empty_sum_only_scales_c(void **state);
void empty_output_is_not_written(void **state);
void f32_identity_changes_no_value(void **state);
void operands_may_be_panels_of_one_matrix(void **state);
void offsets_pass_two_to_the_31(void **state);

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
