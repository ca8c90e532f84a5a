/* The tests of test_attention. */
#ifndef TESTS_GPU_ATTENTION_TESTS_H
#define TESTS_GPU_ATTENTION_TESTS_H

#include "families/subject.h"

/* For each family and type. */
void attends_as_the_reference_on_random_calls(void **state);

/* For each family, and for the public call, whose subject has none. */
void survives_hard_data(void **state);
void gives_the_known_answers(void **state);
void reaches_offsets_beyond_32_bits(void **state);
void takes_a_batch_of_65537(void **state);
void graph_follows_the_lengths_and_pages(void **state);
void waits_for_the_kernel_before_it(void **state);
void calls_on_two_streams_stay_apart(void **state);

void cold_call_keeps_a_capture_valid(void **state);
void callers_workspace_may_have_any_size(void **state);
void reproducible_row_is_the_same_for_any_batch_and_q_len(void **state);
void reproducible_bits_are_the_same_from_any_cache(void **state);

#endif
