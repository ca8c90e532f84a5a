/* Strided batches at the limits of a grid and of 32 bits. */
#include "tests.h"

#include "expect.h"
#include "support/far.h"

void batch_may_be_longer_than_65535(void **state)
{
    (void)state;
    require_untuned();
    struct call call = call_linear(16, 16, 8);
    call.dtype = JIT_F16;
    call.batch = 65537;
    struct call calls[] = {call, call, call, call};
    calls[0].data = DATA_ONES;
    calls[1].b.batching = BATCH_SHARED;
    calls[2].dtype = JIT_F32;
    calls[3].m = 1;
    int failures = 0;
    for (int i = 0; i < COUNT_OF(calls); i++)
        failures += !call_is_right(&calls[i], NULL);
    assert_int_equal(failures, 0);
}

void batch_offsets_pass_two_to_the_31(void **state)
{
    (void)state;
    require_untuned();
    struct call calls[] = {call_linear(2049, 2048, 16), call_linear(1024, 1023, 1023),
                           call_linear(1, 1024, 1024)};
    int failures = 0;
    for (int i = 0; i < COUNT_OF(calls); i++) {
        calls[i].dtype = JIT_F16;
        calls[i].batch = 3;
        struct product product;
        product_open(&product, &calls[i]);
        struct far far = far_open(&product);
        assert_accepted(jit_gemm_ex(&far.args, NULL));
        far_close(&far, NULL);
        failures += !product_is_right(&product, NULL);
        product_close(&product);
    }
    assert_int_equal(failures, 0);
}
