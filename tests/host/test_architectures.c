/* What tuning would race on the GPUs that have tensor cores but no wgmma. Compiling it all is slow,
 * so the tests take a sample unless JITGEMM_TEST_ALL_KERNELS is set. */
#include "tests/support/problems.h"
#include "tests/support/sample.h"

static const int capabilities[] = {80, 86, 89, 100, 120};
static const char *const types[] = {"bf16", "f16", "tf32", "tf32x3", "f32", "f64"};

static const char *const shapes[] = {
    "m=4096,n=4096,k=4096",
    "m=2048,n=2048,k=2048,trans=nn",
    "m=1000,n=3000,k=512,trans=tn,beta=1",
    "m=520,n=264,k=8192,trans=tt",
    "m=16,n=4096,k=4096",
    "m=1,n=4096,k=4096",
    "m=4096,n=1,k=4096,trans=tn",
    "m=1024,n=50257,k=768,trans=nn",
    "m=1023,n=1025,k=1027",
    "m=4096,n=4096,k=256,trans=nn,layout=col,beta=1",
    "m=1024,n=1024,k=64,batch=96",
    "m=32,n=32,k=32,batch=4096",
    "m=8192,n=3072,k=768,bias=column,activation=gelu_tanh",
    "m=512,n=8192,k=2048,activation=silu,gated=1,residual=element",
    "m=2048,n=2048,k=512,in0=row,epilogue=min(acc * in0, s0)",
};

static struct problem problem_at(int shape, int type)
{
    char text[PROBLEM_TEXT_SIZE];
    snprintf(text, sizeof text, "dtype=%s,%s", types[type], shapes[shape]);
    return problem_from(text);
}

static void check_ptx(const struct problem *problem, const struct variant *variant, const char *ptx)
{
    if (variant->family != &gemm_mma)
        return;
    struct gemm g = gemm_of(problem);
    sample_expect(strstr(ptx, "mma.sync"), problem, variant, "has no mma.sync");
    sample_expect(strstr(ptx, "cp.async"), problem, variant, "has no cp.async");
    if (gemm_element_bytes(g.dtype) == 2 && max64(g.align_a, g.align_b) >= 16)
        sample_expect(strstr(ptx, "ldmatrix"), problem, variant, "has no ldmatrix");
}

/* Takes the first choice for each type's large product or, if `fully`, its whole shortlist, and the
 * first choices for some other shapes. The double holds each launch to the card's shared memory. */
static void check_architecture(int capability, bool fully)
{
    if (!kernels_use_gpu(capability))
        skip();
    bool all = getenv("JITGEMM_TEST_ALL_KERNELS");
    int step = fully ? COUNT_OF(types) : 2 * COUNT_OF(types);
    for (int type = 0; type < COUNT_OF(types); type++) {
        sample_add(problem_at(0, type), all || fully);
        for (int shape = 1; shape < COUNT_OF(shapes); shape++)
            if (all || (shape + type + capability) % step == 0)
                sample_add(problem_at(shape, type), all);
    }
    sample_check(check_ptx);
    assert_int_equal(sample_take_faults(), 0);
}

TEST(sm_80s_candidates_fit_it)
{
    check_architecture(80, false);
}

TEST(sm_86s_candidates_fit_it)
{
    check_architecture(86, false);
}

TEST(sm_89s_candidates_fit_it)
{
    check_architecture(89, false);
}

TEST(sm_100s_candidates_fit_it)
{
    check_architecture(100, true);
}

TEST(sm_120s_candidates_fit_it)
{
    check_architecture(120, true);
}

static void check_first_choices(int capability)
{
    kernels_use_gpu(capability);
    for (int type = 0; type < COUNT_OF(types); type++) {
        for (int shape = 0; shape < COUNT_OF(shapes); shape++) {
            struct problem problem = problem_at(shape, type);
            struct variant first = sample_first_choice(&problem);
            sample_expect(first.family != &gemm_plain, &problem, &first, "is the first choice");
        }
    }
}

TEST(the_plain_family_is_never_the_first_choice_from_sm_80_up)
{
    check_first_choices(90);
    for (int i = 0; i < COUNT_OF(capabilities); i++)
        check_first_choices(capabilities[i]);
    assert_int_equal(sample_take_faults(), 0);
}

TEST(some_family_serves_the_smallest_reproducible_products)
{
    static const char *const architectures[] = {"sm_75", "sm_80", "sm_86", "sm_90", "sm_120"};
    for (int i = 0; i < COUNT_OF(architectures) * COUNT_OF(types); i++) {
        struct target target;
        assert_ok(target_from_arch(architectures[i / COUNT_OF(types)], &target));
        for (int sizes = 0; sizes < 6 * 6; sizes++) {
            char text[PROBLEM_TEXT_SIZE];
            snprintf(text, sizeof text, "m=%d,n=%d,k=%d,dtype=%s,reproducible=1", 1 + sizes % 6 * 7,
                     1 + sizes / 6 * 7, 1 + sizes * 5, types[i % COUNT_OF(types)]);
            struct problem problem = problem_from(text);
            struct candidates candidates;
            assert_ok(candidates_rank(&problem, &target, &candidates));
            candidates_free(&candidates);
        }
    }
}

TEST(a_large_16_bit_or_tf32_product_goes_to_mma)
{
    for (int i = 0; i < COUNT_OF(capabilities); i++) {
        kernels_use_gpu(capabilities[i]);
        for (int type = 0; type < COUNT_OF(types); type++) {
            struct problem problem = problem_at(0, type);
            struct variant first = sample_first_choice(&problem);
            int64_t dtype = gemm_of(&problem).dtype;
            if (gemm_element_bytes(dtype) == 2 || dtype == GEMM_TF32)
                sample_expect(first.family == &gemm_mma, &problem, &first, "is the first choice");
        }
    }
    assert_int_equal(sample_take_faults(), 0);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        kernel_test(the_plain_family_is_never_the_first_choice_from_sm_80_up),
        kernel_test(some_family_serves_the_smallest_reproducible_products),
        kernel_test(a_large_16_bit_or_tf32_product_goes_to_mma),
        kernel_test(sm_80s_candidates_fit_it),
        kernel_test(sm_86s_candidates_fit_it),
        kernel_test(sm_89s_candidates_fit_it),
        kernel_test(sm_100s_candidates_fit_it),
        kernel_test(sm_120s_candidates_fit_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
