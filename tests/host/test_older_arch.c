/* JITGEMM_ARCH: a GPU runs an older architecture's kernels. The double refuses their cubins, and
 * any launch attribute that their architecture lacks. */
#include "jit/counters.h"
#include "tests/support/device.h"
#include "tests/support/layer.h"
#include "tests/support/problems.h"

static status apply(const char *gpu, const char *arch, struct target *target)
{
    *target = target_named(gpu);
    setenv("JITGEMM_ARCH", arch, 1);
    return target_apply_environment(target);
}

static void switch_to(const char *arch)
{
    assert_ok(jit_release());
    setenv("JITGEMM_ARCH", arch, 1);
}

TEST(the_architecture_is_the_named_one_and_the_card_is_still_the_gpu)
{
    struct target target;
    assert_ok(apply("sm_90", "sm_86", &target));
    assert_true(target.through_ptx);
    assert_string_equal(target.arch, "sm_86");
    assert_int_equal(target.capability, 86);
    assert_false(target.wgmma);
    assert_int_equal(target.sm_count, target_named("sm_90").sm_count);
    assert_int_equal(target.l2_bytes, target_named("sm_90").l2_bytes);
}

TEST(shared_memory_is_the_lesser_of_the_two)
{
    struct target target;
    assert_ok(apply("sm_90", "sm_80", &target));
    assert_int_equal(target.shared_bytes, 163 << 10);
    assert_ok(apply("sm_120", "sm_80", &target));
    assert_int_equal(target.shared_bytes, 99 << 10);
}

TEST(the_gpus_own_architecture_changes_nothing)
{
    static const char *const names[] = {"", "sm_90", "sm_90a"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        struct target target;
        assert_ok(apply("sm_90", names[i], &target));
        assert_false(target.through_ptx);
        assert_true(target.wgmma);
    }
}

TEST(an_architecture_that_the_gpu_cannot_run_is_refused_by_name)
{
    struct target target;
    assert_refused(apply("sm_86", "sm_89", &target), STATUS_UNSUPPORTED, "newer");
    assert_refused(apply("sm_120", "sm_90", &target), STATUS_UNSUPPORTED, "Hopper");
    assert_refused(apply("sm_90", "80", &target), STATUS_INVALID, "JITGEMM_ARCH: unknown");

    struct gemm_call call = call_layer(9, 9, 9);
    assert_refused(call_gemm(&call, NULL), JIT_ERROR_INVALID, "'80'");
}

TEST(its_records_are_apart_from_the_gpus_own)
{
    static const char *const turns[] = {"", "sm_80", "sm_86", "", "sm_80"};
    struct gemm_call call = call_layer(9, 9, 9);
    long before = counter_read(COUNTER_TUNED);
    for (int i = 0; i < COUNT_OF(turns); i++) {
        switch_to(turns[i]);
        assert_ok(call_gemm(&call, NULL));
    }
    assert_int_equal(counter_read(COUNTER_TUNED), before + 3);
    assert_contains(scratch_file(".json", 0).text, "/Fake-GPU-90-132SM/");
    assert_contains(scratch_file(".json", 1).text, "/Fake-GPU-90-132SM-as-sm_80/");
}

static double check_launch(const struct fake_run *run)
{
    assert_in_range(run->shared_bytes, 0, target_named("sm_86").shared_bytes);
    return FAKE_KERNEL_NS;
}

TEST(a_large_product_runs_on_hopper_within_an_older_cards_limits)
{
    switch_to("sm_86");
    setenv("JITGEMM_TUNE", "estimate", 1);
    fake_set_kernel(check_launch);
    struct gemm_call call = call_layer(4096, 4096, 4096);
    assert_ok(call_gemm(&call, NULL));
    assert_true(fake_calls("LaunchKernelEx") > 0);
}

TEST(it_needs_no_writable_cache)
{
    scratch_block_cache();
    switch_to("sm_80");
    setenv("JITGEMM_TUNE", "estimate", 1);
    struct gemm_call call = call_layer(9, 9, 9);
    assert_ok(call_gemm(&call, NULL));
    assert_int_equal(fake_calls("ModuleLoadData"), 1);
}

TEST(a_driver_too_old_for_the_ptx_gets_advice)
{
    switch_to("sm_80");
    setenv("JITGEMM_TUNE", "estimate", 1);
    struct gemm_call call = call_layer(9, 9, 9);
    fake_fail("ModuleLoadData", 0, CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
    assert_refused(call_gemm(&call, NULL), JIT_ERROR_DRIVER, "JITGEMM_NVRTC");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        device_test(the_architecture_is_the_named_one_and_the_card_is_still_the_gpu),
        device_test(shared_memory_is_the_lesser_of_the_two),
        device_test(the_gpus_own_architecture_changes_nothing),
        device_test(an_architecture_that_the_gpu_cannot_run_is_refused_by_name),
        compiling_test(its_records_are_apart_from_the_gpus_own),
        compiling_test(a_large_product_runs_on_hopper_within_an_older_cards_limits),
        device_test(it_needs_no_writable_cache),
        compiling_test(a_driver_too_old_for_the_ptx_gets_advice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
