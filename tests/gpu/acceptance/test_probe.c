/* test_probe [PATTERN | --list]: the probe's figures against independent ones, and against each
 * other. It needs the GPU to itself. */
#include <math.h>
#include <threads.h>

#include "host/probe/bench.h"
#include "host/probe/ceilings.h"
#include "jit/numbers.h"
#include "tests/gpu/support/product.h"
#include "tests/gpu/support/settings.h"
#include "tests/gpu/support/suite.h"

#define OK(call)                                                                                   \
    do {                                                                                           \
        if ((call) != STATUS_OK)                                                                   \
            fail_msg("%s: %s", #call, failure_text());                                             \
    } while (0)

static struct context *begin(void)
{
    struct scope scope = {0};
    gpu_require();
    settings_use_shared_cache("estimate");
    OK(context_enter(NULL, &scope));
    return scope.context;
}

/* Its value is 0 if the GPU lacks it. */
static struct reading take(struct context *context, const char *name)
{
    const struct measurement *measurement = measurement_find(name);
    struct reading reading = {0};
    struct bench bench;
    gpu_watch("%s", name);
    if (measurement_objection(measurement, &context->target))
        return reading;
    OK(bench_open(context, &bench));
    status outcome = measurement->take(&bench, measurement, &reading);
    bench_close(&bench);
    OK(outcome);
    return reading;
}

static void assert_within(const char *what, double value, double expected, double share)
{
    print_message("%s: %.4g against %.4g, %+.1f%%\n", what, value, expected,
                  100 * (value / expected - 1));
    assert_true(fabs(value - expected) <= share * expected);
}

/* The nanoseconds of one call in the fastest of some short bursts, each after a rest. */
static double time_bursts(void (*queue)(const void *, CUstream), const void *self, int calls)
{
    enum { BURSTS = 4 };
    CUstream stream = gpu_stream();
    CUevent events[2];
    for (int i = 0; i < COUNT_OF(events); i++)
        OK(CU(EventCreate, &events[i], CU_EVENT_DEFAULT));
    double best = INFINITY;
    for (int burst = 0; burst < BURSTS; burst++) {
        thrd_sleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
        queue(self, stream);
        OK(CU(EventRecord, events[0], stream));
        for (int call = 0; call < calls; call++)
            queue(self, stream);
        OK(CU(EventRecord, events[1], stream));
        GPU(StreamSynchronize, stream);
        float ms = 0;
        OK(CU(EventElapsedTime, &ms, events[0], events[1]));
        best = fmin(best, ms * 1e6 / calls);
    }
    for (int i = 0; i < COUNT_OF(events); i++)
        OK(CU(EventDestroy, events[i]));
    GPU(StreamDestroy, stream);
    return best;
}

enum { COPY_BYTES = 1 << 30 };

static void queue_copy(const void *self, CUstream stream)
{
    const CUdeviceptr *ends = self;
    GPU(MemcpyDtoDAsync, ends[1], ends[0], COPY_BYTES, stream);
}

static void memory_bandwidth_is_that_of_a_large_device_copy(void **state)
{
    (void)state;
    struct context *context = begin();
    CUdeviceptr ends[2];
    for (int i = 0; i < COUNT_OF(ends); i++)
        GPU(MemAlloc, &ends[i], COPY_BYTES);
    double copied = 2.0 * COPY_BYTES / time_bursts(queue_copy, ends, 4);
    for (int i = 0; i < COUNT_OF(ends); i++)
        GPU(MemFree, ends[i]);

    struct ceilings ceilings = {0};
    OK(ceilings_measure(context, ARITHMETIC_KINDS, &ceilings));
    assert_within("memory.copy, GB/s", take(context, "memory.copy").value, copied, 0.1);
    assert_within("the ceiling, GB/s", ceilings.gb_per_second, copied, 0.1);
}

static void queue_product(const void *self, CUstream stream)
{
    assert_true(product_queue(self, stream));
}

static double burst_tflops(int64_t m, int64_t n, int64_t k)
{
    const double burst_flops = 2e12;
    struct call call = call_linear(m, n, k);
    call.data = DATA_NORMAL;
    struct product product;
    product_open(&product, &call);
    double flops = 2.0 * (double)(m * n * k);
    double tflops =
        flops / time_bursts(queue_product, &product, (int)ceil(burst_flops / flops)) / 1e3;
    print_message("%s: %.1f TFLOP/s\n", call_format(&call).text, tflops);
    product_close(&product);
    return tflops;
}

static void bf16_rate_is_that_of_the_best_large_product(void **state)
{
    (void)state;
    struct context *context = begin();
    /* Elsewhere the library's own speed is not known. */
    if (!context->target.wgmma)
        skip();
    struct ceilings ceilings = {0};
    OK(ceilings_measure(context, ARITHMETIC_16_BIT, &ceilings));
    print_message("unfed: %.1f TFLOP/s\n", take(context, "wgmma.bf16").value / 1e3);
    /* On 132 SMs the others have whole waves of tiles, and so deep a k that endings hardly count.
     */
    static const int64_t sizes[][3] = {
        {4096, 4096, 4096}, {4224, 4096, 16384}, {2816, 3072, 16384}};
    double best = 0;
    for (int i = 0; i < COUNT_OF(sizes); i++)
        best = fmax(best, burst_tflops(sizes[i][0], sizes[i][1], sizes[i][2]));
    assert_within("the ceiling, TFLOP/s", ceilings.tflops[ARITHMETIC_16_BIT], best, 0.1);
    assert_true(ceilings.tflops[ARITHMETIC_16_BIT] > best);
}

static void every_measurement_gives_a_figure(void **state)
{
    (void)state;
    struct context *context = begin();
    for (int i = 0; i < measurement_count; i++) {
        double value = take(context, measurements[i].name).value;
        if (!measurement_objection(&measurements[i], &context->target) &&
            !(value > 0 && isfinite(value)))
            fail_msg("%s is %g", measurements[i].name, value);
    }
}

static void each_level_of_memory_is_slower_than_the_one_before(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {{"l1.latency", "l2.latency"},
                                           {"shared.latency", "l2.latency"},
                                           {"l2.latency", "memory.latency"},
                                           {"memory.read", "l2.read"},
                                           {"l2.read", "l1.read"},
                                           {"load.stride.8", "load.stride.2"},
                                           {"load.stride.2", "load.width.4"},
                                           {"atomic.contended", "atomic.u32"},
                                           {"fma.f32.latency", "shared.latency"}};
    struct context *context = begin();
    for (int i = 0; i < COUNT_OF(pairs); i++) {
        double less = take(context, pairs[i][0]).value;
        double more = take(context, pairs[i][1]).value;
        if (!(more > 1.2 * less))
            fail_msg("%s is %g, and %s is %g", pairs[i][0], less, pairs[i][1], more);
    }
}

/* A loop that the compiler had thinned, or work that was miscounted, would miss these. */
static void hoppers_units_run_at_their_documented_widths(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        double per_sm_cycle;
    } widths[] = {
        {"shared.read", 128}, {"banks.1", 128},     {"banks.2", 64},      {"banks.32", 4},
        {"fma.f32", 256},     {"fma.f64", 128},     {"shuffle.rate", 32}, {"ex2.rate", 16},
        {"wgmma.bf16", 4096}, {"wgmma.tf32", 2048}, {"wgmma.e4m3", 8192}, {"wgmma.i8", 8192},
    };
    struct context *context = begin();
    if (!context->target.wgmma)
        skip();
    for (int i = 0; i < COUNT_OF(widths); i++) {
        struct reading reading = take(context, widths[i].name);
        assert_within(widths[i].name, reading.value / reading.ghz / context->target.sm_count,
                      widths[i].per_sm_cycle, 0.08);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_bandwidth_is_that_of_a_large_device_copy),
        cmocka_unit_test(bf16_rate_is_that_of_the_best_large_product),
        cmocka_unit_test(every_measurement_gives_a_figure),
        cmocka_unit_test(each_level_of_memory_is_slower_than_the_one_before),
        cmocka_unit_test(hoppers_units_run_at_their_documented_widths),
    };
    return suite_run("probe", tests, COUNT_OF(tests), argc > 1 ? argv[1] : NULL);
}
