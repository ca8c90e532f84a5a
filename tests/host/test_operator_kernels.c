/* The operators' kernels compile for each architecture. The architectures share the forms out
 * unless JITGEMM_TEST_ALL_KERNELS is set. */
#include "tests/support/sample.h"

static const char *const forms[] = {
    "op=map,rows=4096,columns=197,epilogue=silu(acc) * in0 + col,in0=column",
    "op=embed,rows=4096,columns=197,out=f32",
    "op=rope,rows=4096,columns=4096,rotary_dim=64,scatter=1",
    "op=transpose,rows=4097,columns=4097",
    "op=transpose,rows=3,columns=1000001,dtype=f32",
    "op=softmax,rows=1000000,columns=3",
    "op=softmax,rows=1000,columns=128256,dtype=f32",
    "op=softmax,rows=2000,columns=50257",
    "op=softmax,rows=32,columns=4194304,dtype=f16",
    "op=softmax,rows=8,columns=16777216",
    "op=layer_norm,rows=128,columns=1048576,weight=column,bias=column",
    "op=layer_norm,rows=32768,columns=4097,weight=column,bias=column",
    "op=rms_norm,rows=4096,columns=4096,weight=column,residual=element,sum=same",
    "op=rms_norm,rows=4096,columns=1001,weight=column,reproducible=1",
    "op=sum,rows=1,columns=100000000",
    "op=max,rows=4096,columns=1000,batch=3,spacing=loose",
    "op=argmax,rows=1,columns=128256,dtype=f32",
    "op=dot,rows=32768,columns=4097,weight=column",
};

static void check_ptx(const struct problem *problem, const struct variant *variant, const char *ptx)
{
    sample_expect(strstr(ptx, "ld.global.v") || strstr(ptx, "cp.async"), problem, variant,
                  "loads single elements");
    sample_expect(!strstr(ptx, "ld.global.nc"), problem, variant,
                  "has a load that may pass the wait for the kernel before");
}

TEST(the_first_choices_compile_cleanly)
{
    sample_check_forms("operator:", forms, COUNT_OF(forms), check_ptx);
}

int main(void)
{
    const struct CMUnitTest tests[] = {kernel_test(the_first_choices_compile_cleanly)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
