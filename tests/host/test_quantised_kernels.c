/* The model's first choices for quantised and grouped problems. Compiling them all is slow, so the
 * tests take a sample unless JITGEMM_TEST_ALL_KERNELS is set. */
#include "tests/support/problems.h"
#include "tests/support/sample.h"

static const char *const kinds[] = {
    "dtype=i8",
    "dtype=i8,out=bf16,scale_a=row,scale_b=column",
    "dtype=e4m3,dtype_b=e5m2,scale_a=row,scale_b=column",
    "dtype=e4m3,scale_a=tensor,scale_b=tensor,fast_sums=1",
    "dtype=e4m3,scale_a=1x128,scale_b=128x128",
    "dtype=e5m2,scale_a=128x128,scale_b=1x128",
    "dtype=bf16,dtype_b=int4",
    "dtype=f16,dtype_b=int4,pack_group=32",
    "dtype=bf16,dtype_b=nvfp4,scale_b=tensor",
    "dtype=f16,dtype_b=mxfp4",
    "dtype=bf16,batch=8,grouped=1",
    "dtype=f16,trans=nn,batch=128,grouped=1,activation=silu,gated=1",
    "dtype=tf32,batch=8,grouped=1",
    "dtype=f32,trans=nn,batch=8,grouped=1",
    "dtype=f64,batch=8,grouped=1",
    "dtype=i8,batch=8,grouped=1",
    "dtype=e4m3,scale_a=1x128,scale_b=128x128,batch=8,grouped=1",
    "dtype=bf16,dtype_b=int4,batch=8,grouped=1",
};

static const char *const shapes[] = {
    "m=8192,n=4096,k=4096",
    "m=8,n=6144,k=4096",
    "m=300,n=6144,k=4096",
    "m=1023,n=1026,k=1027",
};

static void check_ptx(const struct problem *problem, const struct variant *variant, const char *ptx)
{
    struct gemm g = gemm_of(problem);
    sample_expect(variant->family != &gemm_plain, problem, variant, "is the first choice");
    sample_expect(!strstr(ptx, "__local_depot"), problem, variant, "has a stack frame");
    if (g.dtype == GEMM_I8)
        sample_expect(strstr(ptx, "k32") && strstr(ptx, ".s32.s8.s8"), problem, variant,
                      "has no integer product");
}

/* The widest wgmma tiles spill a little, outside their main loop. */
static void take_first_choice(struct problem problem)
{
    enum { MOST_SPILLED = 64 };
    struct variant first = sample_first_choice(&problem);
    if (first.family != &gemm_persistent && first.family != &gemm_grouped) {
        sample_add(problem, false);
        return;
    }
    const struct binary *binary = NULL;
    const char *ptx = kernels_exercise(&problem, &first, &binary);
    sample_expect(binary->spill_bytes <= MOST_SPILLED, &problem, &first, "spills too much");
    check_ptx(&problem, &first, ptx);
}

static void check_architecture(int capability)
{
    enum { STEP = 7 };
    if (!kernels_use_gpu(capability))
        skip();
    bool all = getenv("JITGEMM_TEST_ALL_KERNELS");
    for (int i = 0; i < COUNT_OF(kinds) * COUNT_OF(shapes); i++) {
        char text[PROBLEM_TEXT_SIZE];
        snprintf(text, sizeof text, "%s,%s", shapes[i % COUNT_OF(shapes)],
                 kinds[i / COUNT_OF(shapes)]);
        if (all || (i + capability) % STEP == 0)
            take_first_choice(problem_from(text));
    }
    sample_check(check_ptx);
    assert_int_equal(sample_take_faults(), 0);
}

TEST(sm_80s_first_choices_keep_to_the_registers)
{
    check_architecture(80);
}

TEST(sm_86s_first_choices_keep_to_the_registers)
{
    check_architecture(86);
}

TEST(sm_89s_first_choices_keep_to_the_registers)
{
    check_architecture(89);
}

TEST(sm_90s_first_choices_keep_to_the_registers)
{
    check_architecture(90);
}

TEST(sm_100s_first_choices_keep_to_the_registers)
{
    check_architecture(100);
}

TEST(sm_120s_first_choices_keep_to_the_registers)
{
    check_architecture(120);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        kernel_test(sm_80s_first_choices_keep_to_the_registers),
        kernel_test(sm_86s_first_choices_keep_to_the_registers),
        kernel_test(sm_89s_first_choices_keep_to_the_registers),
        kernel_test(sm_90s_first_choices_keep_to_the_registers),
        kernel_test(sm_100s_first_choices_keep_to_the_registers),
        kernel_test(sm_120s_first_choices_keep_to_the_registers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
