/* test_families [PATTERN]: every kernel family, forced in turn. A test that runs for each family
 * has the family's name before its own, so 'split_*' selects one family. A kernel's fault spoils
 * the context for all later tests of the process. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include "forced.h"
#include "jit/numbers.h"
#include "tests.h"

enum { TEST_NAME_SIZE = 128 };

static const struct CMUnitTest for_each_family[] = {
    cmocka_unit_test(matches_the_reference_on_random_calls),
    cmocka_unit_test(never_reads_c_when_beta_is_zero),
    cmocka_unit_test(waits_for_the_call_before_it),
    cmocka_unit_test(finishes_beside_a_kernel_that_holds_most_sms),
    cmocka_unit_test(finishes_in_a_small_green_context),
};

static const struct CMUnitTest once[] = {
    cmocka_unit_test(split_sums_on_two_streams_stay_apart),
    cmocka_unit_test(split_sum_in_a_graph_outlives_larger_calls),
    cmocka_unit_test(stream_k_matches_the_reference_on_random_calls),
    cmocka_unit_test(stream_k_waits_for_the_call_before_it),
    cmocka_unit_test(stream_k_sums_on_two_streams_stay_apart),
    cmocka_unit_test(stream_k_sum_in_a_graph_outlives_larger_calls),
    cmocka_unit_test(stream_k_and_split_sums_take_turns_in_one_workspace),
    cmocka_unit_test(stream_k_and_split_sums_stay_apart_with_no_lease_left),
    cmocka_unit_test(stream_k_and_split_sums_are_right_with_no_room_for_a_workspace),
    cmocka_unit_test(stream_k_finishes_beside_a_kernel_that_holds_most_sms),
    cmocka_unit_test(stream_k_finishes_in_a_small_green_context),
    cmocka_unit_test(tuner_rejects_a_kernel_that_writes_half_of_c),
    cmocka_unit_test(tuner_record_from_the_whole_gpu_serves_fewer_sms),
};

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);

    /* Keeps freed matrices for the next: faulting in fresh pages would take most of the time. */
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, 1 << 30);

    int family_tests = gemm_operation.family_count * COUNT_OF(for_each_family);
    int count = family_tests + COUNT_OF(once);
    struct CMUnitTest *tests = host_allocate(count, sizeof *tests);
    char(*names)[TEST_NAME_SIZE] = host_allocate(family_tests, sizeof *names);
    for (int i = 0; i < family_tests; i++) {
        const struct family *family = gemm_operation.families[i % gemm_operation.family_count];
        tests[i] = for_each_family[i / gemm_operation.family_count];
        snprintf(names[i], sizeof names[i], "%s_%s", family->name, tests[i].name);
        tests[i].name = names[i];
        tests[i].initial_state = (void *)family;
    }
    memcpy(&tests[family_tests], once, sizeof once);

    int failures = _cmocka_run_group_tests("families", tests, (size_t)count, NULL, NULL);
    free(names);
    free(tests);
    return failures != 0;
}
