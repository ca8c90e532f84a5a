#include "host/probe/bench.h"

#include "jit/build.h"
#include "jit/tensor_map.h"

enum { MOST_DATA_BYTES = 1 << 30, L2_SHARE = 4, L2_PASSES = 4 };

static size_t power_of_two_within(size_t bytes)
{
    size_t power = 1;
    while (power <= bytes / 2)
        power *= 2;
    return power;
}

static status allocate(struct bench *bench)
{
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    TRY(CU(MemGetInfo, &free_bytes, &total_bytes));
    bench->data_bytes =
        power_of_two_within(free_bytes / 2 < MOST_DATA_BYTES ? free_bytes / 2 : MOST_DATA_BYTES);
    int64_t l2_bytes = bench->trial.context->target.l2_bytes;
    if (bench->data_bytes < MOST_DATA_BYTES && (int64_t)bench->data_bytes < L2_PASSES * l2_bytes)
        return FAIL(STATUS_NO_MEMORY,
                    "the GPU has %zu MiB free, too few for data that the L2 cannot hold",
                    free_bytes >> 20);
    TRY(trial_allocate(&bench->trial, bench->data_bytes, &bench->data));
    return trial_allocate(&bench->trial, sizeof(struct probe_report), &bench->report);
}

status bench_open(struct context *context, struct bench *bench)
{
    *bench = (struct bench){.trial = {.context = context, .set_count = 1}};
    TRY(CU(StreamCreate, &bench->trial.stream, CU_STREAM_NON_BLOCKING));
    status outcome = allocate(bench);
    if (outcome != STATUS_OK)
        bench_close(bench);
    return outcome;
}

void bench_close(struct bench *bench)
{
    trial_close(&bench->trial);
}

static size_t reach_bytes(const struct bench *bench, const struct measurement *measurement)
{
    if (measurement->reach == REACH_MEMORY)
        return bench->data_bytes;
    if (measurement->reach == REACH_L1)
        return PROBE_TILE_BYTES;
    /* An L2 in two halves may keep a line in both, and no L2 fills evenly. */
    size_t share = (size_t)bench->trial.context->target.l2_bytes / L2_SHARE;
    return power_of_two_within(share > PROBE_TILE_BYTES ? share : PROBE_TILE_BYTES);
}

static status make_map(unsigned box_bytes, struct probe_arguments *arguments)
{
    size_t bytes = (size_t)arguments->mask + 1;
    const struct map_layout layout = {
        .sizes = {PROBE_ROW_BYTES, bytes / PROBE_ROW_BYTES, 1},
        .steps = {PROBE_ROW_BYTES, bytes},
        .rank = 3,
        .box = {PROBE_ROW_BYTES, box_bytes / PROBE_ROW_BYTES},
        .type = CU_TENSOR_MAP_DATA_TYPE_UINT8,
        .promotion = CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
    };
    return tensor_map_make(&layout, arguments->data, (void *)&arguments->map);
}

status bench_load(struct bench *bench, const struct measurement *measurement, struct errand *errand)
{
    *errand = (struct errand){
        .arguments = {.data = (char *)(uintptr_t)bench->data,
                      .report = (struct probe_report *)(uintptr_t)bench->report,
                      .mask = (unsigned)reach_bytes(bench, measurement) - 1,
                      .rounds = measurement->rounds,
                      .stride = measurement->stride},
        .launch = {.blocks = {1, 1, 1},
                   .threads = measurement->threads ? measurement->threads : PROBE_THREADS,
                   .shared_bytes = measurement->shared_bytes,
                   .cluster = measurement->cluster,
                   .dependent = measurement->dependent},
    };
    struct context *context = bench->trial.context;
    struct recipe recipe = measurement_recipe(measurement, &context->target);
    const struct binary *binary = NULL;
    TRY(build_one(&recipe, &binary));
    if (binary->degraded)
        return FAIL(STATUS_COMPILE, "%s: %s", measurement->file, BINARY_DEGRADED);
    TRY(context_function(context, binary, measurement->kernel, &errand->launch.function));
    if (measurement->shared_bytes)
        TRY(launch_allow_shared(errand->launch.function, (int)measurement->shared_bytes));
    return measurement->box_bytes ? make_map(measurement->box_bytes, &errand->arguments)
                                  : STATUS_OK;
}

static status launch_errand(const void *self, const void *operands, CUstream stream)
{
    (void)operands;
    const struct errand *errand = self;
    return launch_kernel(&errand->launch, &errand->arguments, stream);
}

status bench_launch(const struct bench *bench, const struct errand *errand)
{
    return launch_errand(errand, NULL, bench->trial.stream);
}

status bench_race(struct bench *bench, const struct errand *errand, const struct race_rules *rules,
                  double call_ns, double *mean_ns)
{
    const struct contender contender = {.launch = launch_errand, .self = errand};
    struct timing timing = {0};
    TRY(race_run(&bench->trial, rules, call_ns, &contender, 1, &timing));
    *mean_ns = timing.mean_ns;
    return STATUS_OK;
}
