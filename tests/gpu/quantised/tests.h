/* The tests of test_quantised. */
#ifndef TESTS_GPU_QUANTISED_TESTS_H
#define TESTS_GPU_QUANTISED_TESTS_H

#include "run.h"

/* For each family that takes their kind of call, and for the public calls. */
void fp8_matches_the_reference(void **state);
void fp8_by_blocks_matches_the_reference(void **state);
void int8_matches_the_reference(void **state);
void int4_matches_the_reference(void **state);
void fp4_matches_the_reference(void **state);
void groups_of_16_bits_match_the_reference(void **state);
void quantised_groups_match_the_reference(void **state);

void fp8_sums_keep_small_terms_for_every_tile_k(void **state);
void int8_sums_are_exact_however_k_is_divided(void **state);
void decodes_every_fp8_code(void **state);
void decodes_every_4_bit_code_and_scale(void **state);

void groups_follow_counts_from_a_graph_and_from_the_kernel_before(void **state);
void groups_reach_inputs_beyond_32_bits(void **state);
void groups_reach_an_output_of_4_gib(void **state);

/* For the public calls only. */
void multiplies_what_jit_quantise_and_jit_pack_wrote(void **state);
void reproducible_fp8_has_the_same_bits_for_any_m_and_variant(void **state);
void reproducible_fp8_by_blocks_has_the_same_bits_for_any_m_and_variant(void **state);
void reproducible_int8_has_the_same_bits_for_any_m_and_variant(void **state);
void reproducible_int4_has_the_same_bits_for_any_m_and_variant(void **state);
void reproducible_groups_have_the_same_bits_for_any_m_and_variant(void **state);

#endif
