/* What each way of multiplying f32 inputs promises. */
#include "tests.h"

#include <math.h>
#include <stdlib.h>

#include "expect.h"
#include "support/accuracy.h"
#include "tests/support/random.h"

enum { TRANSPOSE_PAIRS = 4, TF32_FRACTION_BITS = 10 };

static struct call square_call(jit_dtype dtype, int64_t size, int transposes)
{
    return (struct call){.dtype = dtype,
                         .trans_a = transposes & 2,
                         .trans_b = transposes & 1,
                         .m = size,
                         .n = size,
                         .k = size,
                         .alpha = 1};
}

/* With the values as A and the identity as B, and then the other way round. */
static bool identity_keeps(const struct call *call, const struct motif *values,
                           const struct motif *tolerance)
{
    struct motif identity = motif_make(call->k, call->k);
    for (int64_t i = 0; i < call->k; i++)
        *motif_at(&identity, i, i) = 1;
    struct product product;
    product_open(&product, call);
    bool right = true;
    for (int side = 0; side < 2; side++) {
        gpu_watch("%s\n    with the identity as %s", call_format(call).text, side ? "A" : "B");
        matrix_fill(&product.a, side ? &identity : values);
        matrix_fill(&product.b, side ? values : &identity);
        matrix_reset(&product.d);
        assert_true(product_queue(&product, NULL));
        GPU(StreamSynchronize, NULL);
        right &= matrix_holds(&product.d, values, tolerance);
    }
    product_close(&product);
    free(identity.values);
    return right;
}

void identity_changes_no_value_unless_tf32_is_asked_for(void **state)
{
    enum { SIZE = 46 }; /* values pass 2048, where tf32 would round them */
    (void)state;
    require_untuned();
    struct motif counting = motif_make(SIZE, SIZE);
    for (int i = 0; i < SIZE * SIZE; i++)
        counting.values[i] = i;
    struct call calls[] = {square_call(JIT_F32, SIZE, 0), square_call(JIT_F32, SIZE, 0),
                           square_call(DTYPE_TF32X3, SIZE, 0)};
    calls[1].out = JIT_F32; /* which only jit_gemm_ex can say */
    int failures = 0;
    for (int i = 0; i < COUNT_OF(calls); i++)
        failures += !identity_keeps(&calls[i], &counting, NULL);
    free(counting.values);
    assert_int_equal(failures, 0);
}

void tf32_rounds_its_inputs_to_the_nearest(void **state)
{
    static const int64_t sizes[] = {1024, 1023};
    (void)state;
    require_untuned();
    struct random random = {settings_seed()};
    struct motif values = motif_make(ROW_PERIOD, COLUMN_PERIOD);
    struct motif half_ulps = motif_make(ROW_PERIOD, COLUMN_PERIOD);
    for (int i = 0; i < ROW_PERIOD * COLUMN_PERIOD; i++) {
        values.values[i] = element_round(JIT_F32, random_normal(&random) / 3);
        half_ulps.values[i] = exp2(logb(values.values[i]) - TF32_FRACTION_BITS - 1);
    }
    int failures = 0;
    for (int i = 0; i < COUNT_OF(sizes) * TRANSPOSE_PAIRS; i++) {
        struct call call = square_call(JIT_TF32, sizes[i / TRANSPOSE_PAIRS], i % TRANSPOSE_PAIRS);
        failures += !identity_keeps(&call, &values, &half_ulps);
    }
    free(values.values);
    free(half_ulps.values);
    assert_int_equal(failures, 0);
}

void tf32x3_is_about_as_accurate_as_f32(void **state)
{
    (void)state;
    require_untuned();
    const struct call calls[] = {accuracy_call(2048, 2048, 64), accuracy_call(2048, 2048, 4096),
                                 accuracy_call(128, 128, 4096)};
    int failures = 0;
    for (int i = 0; i < COUNT_OF(calls); i++) {
        struct product product;
        product_open(&product, &calls[i]);
        failures += !product_queue(&product, NULL) || !product_is_right(&product, NULL) ||
                    !accuracy_is_of_f32(&product);
        product_close(&product);
    }
    assert_int_equal(failures, 0);
}

/* A short k leaves the bound on each element tight. */
static void check_tf32x3_on(enum data data)
{
    require_untuned();
    int failures = 0;
    for (int transposes = 0; transposes < TRANSPOSE_PAIRS; transposes++) {
        struct call call = square_call(DTYPE_TF32X3, 1000, transposes);
        call.k = 72;
        call.data = data;
        failures += !call_is_right(&call, NULL);
    }
    assert_int_equal(failures, 0);
}

void tf32x3_infinities_spoil_only_their_own_sums(void **state)
{
    (void)state;
    check_tf32x3_on(DATA_INFINITE);
}

void tf32x3_stays_finite_on_the_largest_floats(void **state)
{
    (void)state;
    check_tf32x3_on(DATA_HUGE);
}

void tf32x3_stays_accurate_on_tiny_floats(void **state)
{
    (void)state;
    check_tf32x3_on(DATA_TINY);
}
