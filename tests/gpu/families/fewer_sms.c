/* Kernels that were sized for the whole GPU and get only part of it. */
#include "tests.h"

#include <unistd.h>

#include "forced.h"
#include "jit/counters.h"
#include "jit/numbers.h"
#include "support/kernels.h"
#include "support/settings.h"

enum { FEW_SMS = 16, HOLD_MS = 20, HOLD_START_US = 1000, VARIANTS = 4 };

/* A stream of a green context with FEW_SMS, which lasts as long as the process. Skips the test if
 * the driver has no such thing. */
static CUstream small_stream(void)
{
    static CUstream stream;
#if CUDA_VERSION >= 12050
    PFN_cuDeviceGetDevResource_v12040 get_resource = NULL;
    PFN_cuDevSmResourceSplitByCount_v12040 split = NULL;
    PFN_cuDevResourceGenerateDesc_v12040 describe = NULL;
    PFN_cuGreenCtxCreate_v12040 create = NULL;
    PFN_cuGreenCtxStreamCreate_v12050 create_stream = NULL;
    if (!stream && gpu_find("cuDeviceGetDevResource", 12040, (void *)&get_resource) &&
        gpu_find("cuDevSmResourceSplitByCount", 12040, (void *)&split) &&
        gpu_find("cuDevResourceGenerateDesc", 12040, (void *)&describe) &&
        gpu_find("cuGreenCtxCreate", 12040, (void *)&create) &&
        gpu_find("cuGreenCtxStreamCreate", 12050, (void *)&create_stream)) {
        CUdevResource all = {0};
        CUdevResource few = {0};
        CUdevResourceDesc description = NULL;
        CUgreenCtx green = NULL;
        unsigned groups = 1;
        assert_int_equal(get_resource(gpu.device, &all, CU_DEV_RESOURCE_TYPE_SM), CUDA_SUCCESS);
        assert_int_equal(split(&few, &groups, &all, NULL, 0, FEW_SMS), CUDA_SUCCESS);
        assert_int_equal(describe(&description, &few, 1), CUDA_SUCCESS);
        assert_int_equal(create(&green, description, gpu.device, CU_GREEN_CTX_DEFAULT_STREAM),
                         CUDA_SUCCESS);
        assert_int_equal(create_stream(&stream, green, CU_STREAM_NON_BLOCKING, 0), CUDA_SUCCESS);
    }
#endif
    if (!stream)
        skip();
    return stream;
}

/* Loading a module would wait for this kernel, so plans are made first. */
static void hold_most_sms(CUstream stream)
{
    int64_t count = max64(1, gpu_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) - FEW_SMS);
    kernels_hold(stream, (int)count, HOLD_MS);
    usleep(HOLD_START_US);
}

static bool is_right_in_green_context(const struct variant *variant, struct product *product)
{
    CUstream stream = small_stream();
    struct scope scope;
    struct plan plan;
    matrix_reset(&product->c);
    assert_ok(context_enter(stream, &scope));
    bool queued = force(scope.context, &product->call, variant, &plan) &&
                  forced_queue(&plan, product, stream);
    context_leave(&scope);
    return queued && product_is_right(product, stream);
}

static bool is_right_beside_another_kernel(const struct variant *variant, struct product *product)
{
    struct plan plan;
    if (!force(context_current(), &product->call, variant, &plan))
        return false;
    CUstream stream = gpu_stream();
    CUstream other = gpu_stream();
    matrix_reset(&product->c);
    hold_most_sms(other);
    bool right = forced_queue(&plan, product, stream) && product_is_right(product, stream);
    GPU(StreamSynchronize, other);
    GPU(StreamDestroy, other);
    GPU(StreamDestroy, stream);
    return right;
}

static void check_family(const struct family *family,
                         bool (*is_right)(const struct variant *, struct product *))
{
    struct context *context = forced_require();
    const struct call calls[] = {call_linear(2048, 2304, 256), call_linear(48, 512, 8192)};
    int failures = 0;
    int runs = 0;
    for (int i = 0; i < COUNT_OF(calls); i++) {
        struct problem problem = problem_of(&calls[i]);
        struct variant variants[VARIANTS];
        int count = variants_sample(family, &problem, &context->target, NULL, VARIANTS, variants);
        struct product product;
        product_open(&product, &calls[i]);
        for (int j = 0; j < count; j++)
            failures += !is_right(&variants[j], &product);
        product_close(&product);
        runs += count;
    }
    assert_int_equal(failures, 0);
    if (runs == 0)
        family_was_not_run(family, &context->target);
}

void finishes_in_a_small_green_context(void **state)
{
    gpu_require();
    small_stream();
    check_family(*state, is_right_in_green_context);
}

void finishes_beside_a_kernel_that_holds_most_sms(void **state)
{
    check_family(*state, is_right_beside_another_kernel);
}

void tuner_record_from_the_whole_gpu_serves_fewer_sms(void **state)
{
    (void)state;
    gpu_require();
    CUstream small = small_stream();
    CUstream stream = gpu_stream();
    CUstream other = gpu_stream();
    settings_use_shared_cache("measure");
    struct call call = call_linear(2048, 2304, 256);
    struct product product;
    product_open(&product, &call);
    assert_true(product_queue(&product, stream) && product_is_right(&product, stream));
    long tuned = counter_read(COUNTER_TUNED);

    gpu_watch("%s, tuned, beside another kernel", call_format(&call).text);
    matrix_reset(&product.c);
    hold_most_sms(other);
    assert_true(product_queue(&product, stream) && product_is_right(&product, stream));
    GPU(StreamSynchronize, other);

    gpu_watch("%s, tuned, in a green context", call_format(&call).text);
    matrix_reset(&product.c);
    assert_true(product_queue(&product, small) && product_is_right(&product, small));
    assert_int_equal(counter_read(COUNTER_TUNED), tuned);
    product_close(&product);
    GPU(StreamDestroy, other);
    GPU(StreamDestroy, stream);
}
