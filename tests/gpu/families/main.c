/* test_families [PATTERN | --list]: every kernel family, forced in turn. A test that runs for each
 * family has the family's name before its own, and then perhaps a type's: 'split_*' selects one
 * family, and '*_f64_*' one type. A kernel's fault spoils the context for all later tests of the
 * process. */
#include "jit/numbers.h"
#include "offers.h"
#include "tests.h"

static const struct CMUnitTest for_each_type =
    cmocka_unit_test(matches_the_reference_on_random_calls);

static const struct CMUnitTest for_tf32x3 = cmocka_unit_test(tf32x3_is_about_as_accurate_as_f32);

static const struct CMUnitTest for_each_family[] = {
    cmocka_unit_test(never_reads_c_when_beta_is_zero),
    cmocka_unit_test(waits_for_the_call_before_it),
    cmocka_unit_test(is_right_on_long_batches_and_long_strides),
    cmocka_unit_test(finishes_beside_a_kernel_that_holds_most_sms),
    cmocka_unit_test(finishes_in_a_small_green_context),
};

static const struct CMUnitTest for_groups[] = {
    cmocka_unit_test(group_sums_on_two_streams_stay_apart),
    cmocka_unit_test(group_sum_in_a_graph_outlives_larger_calls),
};

static const struct CMUnitTest once[] = {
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

/* The list is the same on any GPU: it has the types that a family takes on Hopper. */
static bool has_type(const struct family *family, jit_dtype dtype)
{
    struct target hopper;
    assert_ok(target_from_arch("sm_90", &hopper));
    return family_takes_type(family, dtype, &hopper);
}

static void add_sweeps(struct roster *list, const struct family *family)
{
    for (jit_dtype dtype = JIT_F32; dtype <= DTYPE_TF32X3; dtype++)
        if (has_type(family, dtype))
            roster_add(list, for_each_type, (struct subject){family, dtype});
}

static bool has_any_type(const struct family *family)
{
    bool any = false;
    for (jit_dtype dtype = JIT_F32; dtype <= DTYPE_TF32X3; dtype++)
        any |= has_type(family, dtype);
    return any;
}

/* A family that takes only grouped products has its tests in tests/gpu/quantised. */
static void add_others(struct roster *list, const struct family *family)
{
    if (!has_any_type(family))
        return;
    for (int i = 0; i < COUNT_OF(for_each_family); i++)
        roster_add(list, for_each_family[i], (struct subject){family});
    for (int i = 0; i < COUNT_OF(for_groups) && family_find_knob(family, "groups") >= 0; i++)
        roster_add(list, for_groups[i], (struct subject){family});
    if (has_type(family, DTYPE_TF32X3))
        roster_add(list, for_tf32x3, (struct subject){family});
}

int main(int argc, char **argv)
{
    static struct roster list;
    for (int i = 0; i < gemm_operation.family_count; i++)
        add_sweeps(&list, gemm_operation.families[i]);
    for (int i = 0; i < gemm_operation.family_count; i++)
        add_others(&list, gemm_operation.families[i]);
    for (int i = 0; i < COUNT_OF(once); i++)
        roster_add(&list, once[i], (struct subject){0});
    return roster_run(&list, "families", argc > 1 ? argv[1] : NULL);
}
