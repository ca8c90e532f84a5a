/* test_quantised [PATTERN | --list]: quantised and grouped products against a reference in fp64.
 * Most tests run for each family, forced, and then have its name before their own, and once more
 * with 'api' there for the public calls. A kernel's fault spoils the context for all later tests of
 * the process. */
#include <stdlib.h>

#include "host/gemm/gemm.h"
#include "tests.h"

#define TAKING(kind) (1U << (kind))

/* The slowest come first. A family has a test if it takes one of its kinds of call on Hopper. */
static const struct {
    struct CMUnitTest test;
    unsigned kinds;
} tests[] = {
    {cmocka_unit_test(multiplies_what_jit_quantise_and_jit_pack_wrote)},
    {cmocka_unit_test(reproducible_fp8_has_the_same_bits_for_any_m_and_variant)},
    {cmocka_unit_test(reproducible_fp8_by_blocks_has_the_same_bits_for_any_m_and_variant)},
    {cmocka_unit_test(reproducible_int8_has_the_same_bits_for_any_m_and_variant)},
    {cmocka_unit_test(reproducible_int4_has_the_same_bits_for_any_m_and_variant)},
    {cmocka_unit_test(reproducible_groups_have_the_same_bits_for_any_m_and_variant)},
    {cmocka_unit_test(quantised_groups_match_the_reference), TAKING(KIND_GROUPED_QUANTISED)},
    {cmocka_unit_test(groups_of_16_bits_match_the_reference), TAKING(KIND_GROUPED_16_BIT)},
    {cmocka_unit_test(fp8_by_blocks_matches_the_reference), TAKING(KIND_FP8_BLOCKS)},
    {cmocka_unit_test(fp8_matches_the_reference), TAKING(KIND_FP8)},
    {cmocka_unit_test(int4_matches_the_reference), TAKING(KIND_INT4)},
    {cmocka_unit_test(fp4_matches_the_reference), TAKING(KIND_FP4)},
    {cmocka_unit_test(int8_matches_the_reference), TAKING(KIND_INT8)},
    {cmocka_unit_test(int8_sums_are_exact_however_k_is_divided), TAKING(KIND_INT8)},
    {cmocka_unit_test(decodes_every_4_bit_code_and_scale), TAKING(KIND_FP4)},
    {cmocka_unit_test(fp8_sums_keep_small_terms_for_every_tile_k),
     TAKING(KIND_FP8) | TAKING(KIND_GROUPED_QUANTISED)},
    {cmocka_unit_test(decodes_every_fp8_code), TAKING(KIND_FP8)},
    {cmocka_unit_test(groups_follow_counts_from_a_graph_and_from_the_kernel_before),
     TAKING(KIND_GROUPED_16_BIT)},
    {cmocka_unit_test(groups_reach_inputs_beyond_32_bits), TAKING(KIND_GROUPED_16_BIT)},
    {cmocka_unit_test(groups_reach_an_output_of_4_gib), TAKING(KIND_GROUPED_16_BIT)},
};

static void add_tests_of(struct roster *roster, int test, const unsigned *kinds_taken)
{
    for (int i = 0; i < gemm_operation.family_count; i++)
        if (kinds_taken[i] & tests[test].kinds)
            roster_add(roster, tests[test].test, (struct subject){gemm_operation.families[i]});
    roster_add(roster, tests[test].test, (struct subject){.name = "api"});
}

int main(int argc, char **argv)
{
    static struct roster roster;
    struct target hopper;
    assert_ok(target_from_arch("sm_90", &hopper));
    unsigned *kinds_taken = host_allocate(gemm_operation.family_count, sizeof *kinds_taken);
    for (int i = 0; i < gemm_operation.family_count; i++) {
        for (enum kind kind = 0; kind < KINDS; kind++)
            if (family_takes_kind(gemm_operation.families[i], kind, &hopper))
                kinds_taken[i] |= TAKING(kind);
    }
    for (int test = 0; test < COUNT_OF(tests); test++)
        add_tests_of(&roster, test, kinds_taken);
    free(kinds_taken);
    return roster_run(&roster, "quantised", argc > 1 ? argv[1] : NULL);
}
