/* Starting again from the cache on disk. */
#include "tests.h"

#include <stdlib.h>

#include "support/process.h"
#include "support/product.h"
#include "support/settings.h"

static const char repeat_job[] = "--repeat-the-tuned-call";
static const char vary_job[] = "--vary-the-tuned-call";

void calls_after_a_release_start_from_the_disk(void **state)
{
    (void)state;
    gpu_require();
    settings_use_shared_cache("estimate");
    assert_int_equal(jit_release(), JIT_OK);
    struct call call = call_linear(192, 320, 256);
    struct product product;
    product_open(&product, &call);
    CUstream stream = gpu_stream();
    for (int round = 0; round < 3; round++) {
        matrix_reset(&product.d);
        assert_true(product_queue(&product, stream));
        assert_int_equal(jit_release(), JIT_OK);
        assert_true(product_is_right(&product, stream));
        settings_use_mode("cached");
    }
    product_close(&product);
    GPU(StreamDestroy, stream);
}

static struct call tuned_call(void)
{
    return (struct call){
        .dtype = JIT_BF16, .m = 256, .n = 256, .k = 256, .alpha = 1, .data = DATA_NORMAL};
}

/* The release makes sure that the winner's cubin is in this cache, and not only in memory. */
static void tune_into_the_shared_cache(void)
{
    gpu_require();
    settings_use_shared_cache("measure");
    assert_int_equal(jit_release(), JIT_OK);
    struct call call = tuned_call();
    assert_true(call_is_right(&call, NULL));
}

static bool repeats_without_nvrtc(void)
{
    struct call call = tuned_call();
    bool right = call_is_right(&call, NULL);
    if (process_has_loaded_nvrtc()) {
        print_error("the second process loaded NVRTC\n");
        return false;
    }
    return right;
}

void second_process_does_not_load_nvrtc(void **state)
{
    (void)state;
    tune_into_the_shared_cache();
    assert_true(process_run_again(repeat_job));
}

static bool variations_are_right(void)
{
    struct call call = tuned_call();
    struct call calls[] = {call, call, call, call, call, call, call, call, call, call, call};
    calls[0].trans_a = true;
    calls[1].trans_b = true;
    calls[2].beta = 1;
    calls[3].dtype = JIT_F16;
    calls[4].dtype = JIT_TF32;
    calls[5].dtype = JIT_F32;
    calls[6].dtype = DTYPE_TF32X3;
    calls[7].out = JIT_F32;
    calls[8].bias = (struct input){JIT_BF16, JIT_PER_COLUMN};
    calls[9].activation = JIT_ACTIVATION_RELU;
    calls[10].formula = &formulas[FORMULA_POSITION];
    calls[10].s[0] = 1;
    bool right = true;
    for (size_t i = 0; i < sizeof calls / sizeof calls[0]; i++)
        right &= call_is_right(&calls[i], NULL);
    return right;
}

void second_process_keeps_other_kinds_of_call_apart(void **state)
{
    (void)state;
    tune_into_the_shared_cache();
    /* A record that the more accurate modes must not take. */
    struct call rounded = tuned_call();
    rounded.dtype = JIT_TF32;
    assert_true(call_is_right(&rounded, NULL));
    settings_use_mode("estimate");
    assert_true(process_run_again(vary_job));
}

void run_if_second_process(const char *argument)
{
    if (strcmp(argument, repeat_job) == 0)
        exit(gpu_open() && repeats_without_nvrtc() ? EXIT_SUCCESS : EXIT_FAILURE);
    if (strcmp(argument, vary_job) == 0)
        exit(gpu_open() && variations_are_right() ? EXIT_SUCCESS : EXIT_FAILURE);
}
