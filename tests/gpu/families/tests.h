/* The tests of test_families. */
#ifndef TESTS_GPU_FAMILIES_TESTS_H
#define TESTS_GPU_FAMILIES_TESTS_H

#include "subject.h"

/* For each family and each type that it takes. */
void matches_the_reference_on_random_calls(void **state);

/* For each family. */
void never_reads_c_when_beta_is_zero(void **state);
void waits_for_the_call_before_it(void **state);
void is_right_on_long_batches_and_long_strides(void **state);
void finishes_in_a_small_green_context(void **state);
void finishes_beside_a_kernel_that_holds_most_sms(void **state);

/* For each family that takes the type. */
void tf32x3_is_about_as_accurate_as_f32(void **state);

/* For each family with the knob `groups`. */
void group_sums_on_two_streams_stay_apart(void **state);
void group_sum_in_a_graph_outlives_larger_calls(void **state);

void stream_k_matches_the_reference_on_random_calls(void **state);
void stream_k_waits_for_the_call_before_it(void **state);
void stream_k_sums_on_two_streams_stay_apart(void **state);
void stream_k_sum_in_a_graph_outlives_larger_calls(void **state);
void stream_k_and_split_sums_take_turns_in_one_workspace(void **state);
void stream_k_and_split_sums_stay_apart_with_no_lease_left(void **state);
void stream_k_and_split_sums_are_right_with_no_room_for_a_workspace(void **state);
void stream_k_finishes_beside_a_kernel_that_holds_most_sms(void **state);
void stream_k_finishes_in_a_small_green_context(void **state);

void tuner_record_from_the_whole_gpu_serves_fewer_sms(void **state);
void tuner_rejects_a_kernel_that_writes_half_of_c(void **state);

#endif
