/* test_attention [PATTERN | --list]: attention against a reference in fp64. Most tests run for each
 * family, forced, and then have its name before their own, and once more with 'api' there for the
 * public call. A kernel's fault spoils the context for all later tests of the process. */
#include "host/attention/attention.h"
#include "jit/numbers.h"
#include "tests.h"

static const struct CMUnitTest for_each_type =
    cmocka_unit_test(attends_as_the_reference_on_random_calls);

static const struct CMUnitTest for_each_route[] = {
    cmocka_unit_test(survives_hard_data),
    cmocka_unit_test(reaches_offsets_beyond_32_bits),
    cmocka_unit_test(gives_the_known_answers),
    cmocka_unit_test(takes_a_batch_of_65537),
    cmocka_unit_test(graph_follows_the_lengths_and_pages),
    cmocka_unit_test(waits_for_the_kernel_before_it),
    cmocka_unit_test(calls_on_two_streams_stay_apart),
};

static const struct CMUnitTest once[] = {
    cmocka_unit_test(reproducible_bits_are_the_same_from_any_cache),
    cmocka_unit_test(reproducible_row_is_the_same_for_any_batch_and_q_len),
    cmocka_unit_test(cold_call_keeps_a_capture_valid),
    cmocka_unit_test(callers_workspace_may_have_any_size),
};

/* The slowest come first. */
int main(int argc, char **argv)
{
    static struct roster roster;
    const struct family *const *families = attention_operation.families;
    for (int i = 0; i < attention_operation.family_count; i++) {
        roster_add(&roster, for_each_type, (struct subject){families[i], JIT_BF16});
        roster_add(&roster, for_each_type, (struct subject){families[i], JIT_F16});
    }
    for (int i = 0; i < COUNT_OF(once); i++)
        roster_add(&roster, once[i], (struct subject){.name = "api"});
    for (int test = 0; test < COUNT_OF(for_each_route); test++) {
        for (int i = 0; i < attention_operation.family_count; i++)
            roster_add(&roster, for_each_route[test], (struct subject){families[i]});
        roster_add(&roster, for_each_route[test], (struct subject){.name = "api"});
    }
    return roster_run(&roster, "attention", argc > 1 ? argv[1] : NULL);
}
