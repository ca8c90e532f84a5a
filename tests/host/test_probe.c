/* The probe's arithmetic and its tidiness, on a driver double whose kernels take known times. */
#include "host/probe/bench.h"
#include "host/probe/ceilings.h"
#include "tests/support/device.h"
#include "tests/support/problems.h"

enum { GHZ = 2, MEMORY_BYTES_PER_NS = 1500, ROUND_NS = 1024 };

/* Copies and reads move so many bytes a nanosecond. Any other round takes ROUND_NS. */
static double run_kernel(const struct fake_run *run)
{
    struct probe_arguments arguments;
    assert_int_equal(run->argument_size, sizeof arguments);
    memcpy(&arguments, run->arguments, sizeof arguments);
    double ns = (double)arguments.rounds * ROUND_NS;
    if (strcmp(run->kernel, "copy_16") == 0 || strcmp(run->kernel, "read_16") == 0)
        ns = (arguments.mask + 1.0) / MEMORY_BYTES_PER_NS;
    struct probe_report *report = fake_memory((CUdeviceptr)arguments.report, sizeof *report);
    report->nanoseconds += (unsigned long long)ns;
    report->cycles += (unsigned long long)ns * GHZ;
    return ns;
}

static status try_taking(struct context *context, const char *name, struct reading *reading)
{
    const struct measurement *measurement = measurement_find(name);
    struct bench bench;
    assert_present(measurement);
    TRY(bench_open(context, &bench));
    status outcome = measurement->take(&bench, measurement, reading);
    bench_close(&bench);
    return outcome;
}

static struct reading take(const char *name)
{
    struct reading reading = {0};
    fake_set_kernel(run_kernel);
    assert_ok(try_taking(device_context(), name, &reading));
    return reading;
}

TEST(a_pass_through_memory_counts_each_useful_byte_once)
{
    assert_near(take("memory.read").value, MEMORY_BYTES_PER_NS, 1e-3);
    assert_near(take("memory.copy").value, MEMORY_BYTES_PER_NS, 1e-3);
    double pass_ns = (double)measurement_find("load.stride.8")->rounds * ROUND_NS;
    assert_near(take("load.stride.8").value * pass_ns, 0x1p30 / 8, 1e-3);
}

TEST(a_latency_is_that_of_one_step_by_the_kernels_own_clocks)
{
    struct reading reading = take("l2.latency");
    assert_near(reading.value, (double)ROUND_NS / PROBE_STEPS, 1e-6);
    assert_near(reading.ghz, GHZ, 1e-6);
}

TEST(ceilings_are_measured_once_and_only_as_needed)
{
    struct context *context = device_context();
    struct ceilings ceilings = {0};
    fake_set_kernel(run_kernel);
    assert_ok(ceilings_measure(context, ARITHMETIC_16_BIT, &ceilings));
    assert_near(ceilings.gb_per_second, MEMORY_BYTES_PER_NS, 1e-3);
    /* Every round takes the double as long, and mma.sync's is the largest. */
    double round_flops =
        2.0 * 16 * 8 * 16 * PROBE_STEPS * PROBE_THREADS / 32 * context->target.sm_count;
    assert_near(ceilings.tflops[ARITHMETIC_16_BIT], round_flops / ROUND_NS / 1e3, 1e-3);
    assert_true(ceilings.tflops[ARITHMETIC_F64] == 0);

    long calls = fake_calls(NULL);
    assert_ok(ceilings_measure(context, ARITHMETIC_16_BIT, &ceilings));
    assert_ok(ceilings_measure(context, ARITHMETIC_KINDS, &ceilings));
    assert_int_equal(fake_calls(NULL), calls);
    device_assert_tidy();
}

TEST(the_oldest_gpu_has_a_ceiling_for_all_but_8_bit_arithmetic)
{
    struct ceilings ceilings = {0};
    fake_restart(75);
    fake_set_kernel(run_kernel);
    for (enum arithmetic kind = 0; kind < ARITHMETIC_KINDS; kind++) {
        assert_ok(ceilings_measure(device_context(), kind, &ceilings));
        assert_that((ceilings.tflops[kind] > 0) == (kind < ARITHMETIC_FP8), "%s",
                    ceilings_arithmetic_name(kind));
    }
}

TEST(hoppers_8_bit_rounds_have_twice_the_work)
{
    struct ceilings ceilings = {0};
    const double twice = 2 * take("wgmma.bf16.fed").value / 1e3;
    for (enum arithmetic kind = ARITHMETIC_FP8; kind <= ARITHMETIC_I8; kind++) {
        assert_ok(ceilings_measure(device_context(), kind, &ceilings));
        assert_near(ceilings.tflops[kind], twice, 1e-3);
    }
}

TEST(a_problem_says_its_arithmetic)
{
    static const char *const types[][2] = {
        {"f16", "f16/bf16"},  {"bf16", "f16/bf16"}, {"tf32", "tf32"},
        {"tf32x3", "tf32x3"}, {"f32", "f32"},       {"f64", "f64"},
        {"e4m3", "fp8"},      {"e5m2", "fp8"},      {"i8", "i8"}};
    for (int i = 0; i < COUNT_OF(types); i++) {
        char text[PROBLEM_TEXT_SIZE];
        snprintf(text, sizeof text, "m=8,n=8,k=8,dtype=%s", types[i][0]);
        struct problem problem = problem_from(text);
        assert_string_equal(ceilings_arithmetic_name(ceilings_arithmetic_of(&problem)),
                            types[i][1]);
    }
}

TEST(memory_too_small_to_defeat_the_l2_is_refused)
{
    struct reading reading;
    fake_gpu(0)->memory_bytes = 100 << 20;
    assert_refused(try_taking(device_context(), "memory.read", &reading), STATUS_NO_MEMORY,
                   "100 MiB free");
    device_assert_tidy();
}

TEST(a_failure_of_the_driver_is_reported_and_leaves_nothing_behind)
{
    static const char *const names[] = {"l2.latency", "l2.read", "graph.build", "pcie.round_trip"};
    struct context *context = device_context();
    for (int i = 0; i < COUNT_OF(names); i++) {
        struct reading reading;
        assert_ok(try_taking(context, names[i], &reading));
        for (long successes = 0;; successes += 1 + successes / 16) {
            fake_fail(NULL, successes, CUDA_ERROR_UNKNOWN);
            status outcome = try_taking(context, names[i], &reading);
            if (!fake_stop_failing())
                break;
            /* The last wait, on closing, cannot spoil the reading. */
            if (outcome != STATUS_OK)
                assert_contains(failure_text(), "CUDA_ERROR_UNKNOWN");
            device_assert_tidy();
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        compiling_test(a_pass_through_memory_counts_each_useful_byte_once),
        compiling_test(a_latency_is_that_of_one_step_by_the_kernels_own_clocks),
        compiling_test(ceilings_are_measured_once_and_only_as_needed),
        compiling_test(the_oldest_gpu_has_a_ceiling_for_all_but_8_bit_arithmetic),
        device_test(hoppers_8_bit_rounds_have_twice_the_work),
        device_test(a_problem_says_its_arithmetic),
        device_test(memory_too_small_to_defeat_the_l2_is_refused),
        compiling_test(a_failure_of_the_driver_is_reported_and_leaves_nothing_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
