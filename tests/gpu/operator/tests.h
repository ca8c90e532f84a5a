/* The tests of test_operator. */
#ifndef TESTS_GPU_OPERATOR_TESTS_H
#define TESTS_GPU_OPERATOR_TESTS_H

#include "families/subject.h"
#include "scene.h"

/* For each op. */
jit_op op_of(void **state);
void variants_agree_with_the_reference(void **state);
void calls_agree_with_the_reference(void **state);
void tuning_rejects_no_variant(void **state);

void stays_within_allocations_of_exact_size(void **state);
void waits_for_the_kernel_before_it(void **state);
void crews_give_the_same_bits_on_any_number_of_sms(void **state);
void rounds_end_anywhere(void **state);
void chains_need_no_host_wait(void **state);
void reproducible_row_has_the_same_bits_anywhere(void **state);
void cold_graph_follows_its_indices(void **state);
void empty_rows_reduce_to_the_identity(void **state);
void mistaken_line_gets_the_compilers_message(void **state);
void takes_a_tensor_beyond_31_bits(void **state);
void takes_a_row_beyond_31_bits(void **state);
void takes_the_most_rows(void **state);

#endif
