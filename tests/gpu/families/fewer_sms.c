/* Kernels that were sized for the whole GPU and get only part of it. */
#include "tests.h"

#include <unistd.h>

#include "jit/counters.h"
#include "jit/numbers.h"
#include "spy.h"
#include "stream_k.h"
#include "support/kernels.h"
#include "support/settings.h"

enum { FEW_SMS = 16, HOLD_MS = 20, HOLD_START_US = 1000, VARIANTS = 3, MOST_GROUPS = 4 };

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

/* Runs a variant on part of the GPU, and waits for it. */
typedef bool cramped_run(const struct variant *variant, const struct product *product);

static bool run_in_green_context(const struct variant *variant, const struct product *product)
{
    CUstream stream = small_stream();
    struct scope scope;
    struct plan plan;
    assert_ok(context_enter(stream, &scope));
    bool queued = force(scope.context, &product->call, variant, &plan) &&
                  forced_queue(&plan, product, stream);
    context_leave(&scope);
    GPU(StreamSynchronize, stream);
    return queued;
}

static bool run_beside_another_kernel(const struct variant *variant, const struct product *product)
{
    struct plan plan;
    if (!force(context_current(), &product->call, variant, &plan))
        return false;
    CUstream stream = gpu_stream();
    CUstream other = gpu_stream();
    /* A stream's first call may allocate, and that could outlast the other kernel. */
    bool queued = forced_queue(&plan, product, stream);
    GPU(StreamSynchronize, stream);
    matrix_reset(&product->d);
    hold_most_sms(other);
    queued = queued && forced_queue(&plan, product, stream);
    GPU(StreamSynchronize, stream);
    GPU(StreamSynchronize, other);
    GPU(StreamDestroy, other);
    GPU(StreamDestroy, stream);
    return queued;
}

/* Returns how many variants are wrong on the whole GPU, or give other bits on part of it. */
static int count_failures(cramped_run *run, struct product *product, const struct variant *variants,
                          int count)
{
    int failures = 0;
    for (int i = 0; i < count; i++) {
        failures += !forced_is_right(context_current(), &variants[i], product, NULL);
        matrix_reset(&product->d);
        failures += !run(&variants[i], product) || !matrix_repeats(&product->d);
    }
    return failures;
}

/* Whole numbers would give the same bits in any order of summing. */
static void open_inexact(struct product *product, struct call call)
{
    call.data = DATA_NORMAL;
    product_open(product, &call);
}

static void check_family(const struct family *family, cramped_run *run)
{
    const struct target *target = &forced_require()->target;
    const struct call calls[] = {call_linear(2048, 2304, 256), call_linear(48, 512, 8192)};
    int failures = 0;
    int runs = 0;
    for (int i = 0; i < COUNT_OF(calls); i++) {
        struct call call = family_adapt(family, calls[i], target);
        struct problem problem = problem_of(&call);
        struct variant variants[VARIANTS + 1];
        int count = variants_sample(family, &problem, target, VARIANTS, variants);
        if (count > 0) {
            variants[count] = variants[0];
            count += variant_set_groups(&variants[count], &problem, target, MOST_GROUPS);
        }
        struct product product;
        open_inexact(&product, call);
        failures += count_failures(run, &product, variants, count);
        product_close(&product);
        runs += count;
    }
    assert_int_equal(failures, 0);
    if (runs == 0)
        family_was_not_run(family, target);
}

/* What a launch on this stream would do. */
static struct stream_schedule schedule_on(CUstream stream, const struct variant *variant,
                                          const struct product *product)
{
    struct scope scope;
    struct plan plan;
    struct gemm_operands operands = operands_of(product);
    assert_ok(context_enter(stream, &scope));
    assert_true(force(scope.context, &product->call, variant, &plan));
    struct stream_schedule schedule = spy_schedule(&plan, &operands, stream);
    context_leave(&scope);
    return schedule;
}

/* Owners wait for helpers, so here a wrong order of blocks would hang. `stream` is of the context
 * that `run` uses. */
static void check_stream_k(cramped_run *run, CUstream stream)
{
    const struct target *target = &forced_require()->target;
    int failures = 0;
    for (enum stream_k_kind kind = 0; kind < STREAM_K_KINDS; kind++) {
        struct forced_case forced = stream_k_case(kind, target);
        struct product product;
        open_inexact(&product, forced.call);
        struct stream_schedule schedule = schedule_on(stream, &forced.variant, &product);
        assert_true(schedule.pieces > 0);
        assert_int_equal(schedule.helpers == 1, kind == STREAM_K_ONE_HELPER);
        failures += count_failures(run, &product, &forced.variant, 1);
        product_close(&product);
    }
    assert_int_equal(failures, 0);
}

void finishes_in_a_small_green_context(void **state)
{
    gpu_require();
    small_stream();
    check_family(family_of(state), run_in_green_context);
}

void finishes_beside_a_kernel_that_holds_most_sms(void **state)
{
    check_family(family_of(state), run_beside_another_kernel);
}

void stream_k_finishes_in_a_small_green_context(void **state)
{
    (void)state;
    gpu_require();
    check_stream_k(run_in_green_context, small_stream());
}

void stream_k_finishes_beside_a_kernel_that_holds_most_sms(void **state)
{
    (void)state;
    check_stream_k(run_beside_another_kernel, NULL);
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
    matrix_reset(&product.d);
    hold_most_sms(other);
    assert_true(product_queue(&product, stream) && product_is_right(&product, stream));
    GPU(StreamSynchronize, other);

    gpu_watch("%s, tuned, in a green context", call_format(&call).text);
    matrix_reset(&product.d);
    assert_true(product_queue(&product, small) && product_is_right(&product, small));
    assert_int_equal(counter_read(COUNTER_TUNED), tuned);
    product_close(&product);
    GPU(StreamDestroy, other);
    GPU(StreamDestroy, stream);
}
