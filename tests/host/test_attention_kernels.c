/* What tuning would race for attention, on each architecture. Compiling it all is slow, so the
 * tests take a sample unless JITGEMM_TEST_ALL_KERNELS is set. */
#include "host/attention/attention.h"
#include "tests/support/problems.h"
#include "tests/support/sample.h"

static const int capabilities[] = {90, 80, 86, 89, 100, 120};

static const char *const shapes[] = {
    "batch=4,heads=16,q_len=4096,kv_len=4096,dim=128",
    "batch=16,heads=32,q_len=1024,kv_len=1024,dim=64,causal=1,dtype=f16",
    "heads=32,kv_heads=8,q_len=1,kv_len=32768,dim=128",
    "heads=32,q_len=4096,kv_len=4096,dim=512",
    "batch=2,heads=8,q_len=8192,kv_len=8192,dim=256,causal=1,softcap=1,window=4096",
    "batch=8,heads=28,kv_heads=4,q_len=1,kv_len=4096,dim=128,kv_lengths=device,page_rows=16",
    "batch=32,heads=12,q_len=197,kv_len=197,dim=72,mask=same,dtype=f16",
    "batch=8,heads=16,q_len=2000,kv_len=2000,dim=96,q_lengths=packed,kv_lengths=packed,lse=1",
    "heads=32,q_len=4096,kv_len=4096,dim=320,causal=1,dtype=f16",
    "batch=4,heads=16,kv_heads=1,q_len=4,kv_len=8192,dim=576,causal=1,mask=f32,lse=1",
    "heads=8,q_len=512,kv_len=2048,dim=1024,causal=1",
    "heads=32,kv_heads=8,q_len=2048,kv_len=2048,dim=128,causal=1,reproducible=1",
};

static struct problem problem_at(int shape)
{
    char text[PROBLEM_TEXT_SIZE];
    snprintf(text, sizeof text, "attention:%s", shapes[shape]);
    return problem_from(text);
}

TEST(the_plain_family_is_never_the_first_choice_from_sm_80_up)
{
    for (int gpu = 0; gpu < COUNT_OF(capabilities); gpu++) {
        kernels_use_gpu(capabilities[gpu]);
        for (int shape = 0; shape < COUNT_OF(shapes); shape++) {
            struct problem problem = problem_at(shape);
            struct variant first = sample_first_choice(&problem);
            sample_expect(first.family != &attention_plain, &problem, &first,
                          "is the first choice");
        }
    }
    assert_int_equal(sample_take_faults(), 0);
}

static void check_ptx(const struct problem *problem, const struct variant *variant, const char *ptx)
{
    if (variant->family != &attention_plain)
        sample_expect(strstr(ptx, "mma.sync") || strstr(ptx, "wgmma.mma_async"), problem, variant,
                      "uses no tensor core");
}

/* Takes the first choice for one shape in `step`, which the architectures share out. */
static void sample_shapes(int gpu, int step)
{
    bool all = getenv("JITGEMM_TEST_ALL_KERNELS");
    for (int shape = 0; shape < COUNT_OF(shapes); shape++)
        if (all || (shape + gpu) % step == 0)
            sample_add(problem_at(shape), all);
}

TEST(the_first_choices_for_hopper_compile_cleanly)
{
    sample_shapes(0, 1);
    sample_check(check_ptx);
    assert_int_equal(sample_take_faults(), 0);
}

TEST(the_first_choices_for_other_architectures_fit_them)
{
    for (int gpu = 1; gpu < COUNT_OF(capabilities); gpu++) {
        if (!kernels_use_gpu(capabilities[gpu]))
            continue;
        sample_shapes(gpu, COUNT_OF(capabilities) - 1);
        sample_check(check_ptx);
    }
    assert_int_equal(sample_take_faults(), 0);
}

TEST(the_plain_family_serves_sm_75_and_unaligned_rows)
{
    static const int gpus[] = {75, 90, 120};
    for (int gpu = 0; gpu < COUNT_OF(gpus); gpu++) {
        if (!kernels_use_gpu(gpus[gpu]))
            continue;
        sample_add(problem_from("attention:q_len=9,kv_len=65,dim=40,unaligned=1"), false);
        sample_add(problem_from("attention:kv_len=0,dim=1024,dtype=f16"), false);
        sample_check(check_ptx);
    }
    assert_int_equal(sample_take_faults(), 0);
}

TEST(a_long_prompt_on_hopper_uses_its_own_instructions)
{
    struct problem problem = problem_at(0);
    struct variant first = sample_first_choice(&problem);
    const struct binary *binary = NULL;
    const char *ptx = kernels_exercise(&problem, &first, &binary);
    assert_contains(ptx, "wgmma.mma_async");
    assert_contains(ptx, "cp.async.bulk.tensor");
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        kernel_test(the_plain_family_is_never_the_first_choice_from_sm_80_up),
        kernel_test(the_first_choices_for_hopper_compile_cleanly),
        kernel_test(the_first_choices_for_other_architectures_fit_them),
        kernel_test(the_plain_family_serves_sm_75_and_unaligned_rows),
        kernel_test(a_long_prompt_on_hopper_uses_its_own_instructions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
