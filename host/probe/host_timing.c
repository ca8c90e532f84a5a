/* Measurements that the host's clock times: launches, graphs and transfers. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "host/probe/bench.h"
#include "jit/numbers.h"
#include "jit/span.h"

enum { TRIES = 5 };

/* All that an action may need. */
struct props {
    const struct bench *bench;
    const struct measurement *measurement;
    struct errand errand;
    int kernels; /* in a graph */
    CUgraphExec graph;
    void *host;
    size_t bytes; /* of a transfer */
};

typedef status action(struct props *props);

enum waiting { WAIT_UNTIMED, WAIT_AFTER_EACH };

/* The mean time of an action over the measurement's rounds, in the best of some tries. */
static status time_action(struct props *props, action *act, enum waiting waiting, double *ns)
{
    CUstream stream = props->bench->trial.stream;
    int rounds = props->measurement->rounds;
    *ns = INFINITY;
    for (int i = 0; i < TRIES; i++) {
        double start = span_now();
        for (int round = 0; round < rounds; round++) {
            TRY(act(props));
            if (waiting == WAIT_AFTER_EACH)
                TRY(CU(StreamSynchronize, stream));
        }
        *ns = fmin(*ns, (span_now() - start) * 1e9 / rounds);
        TRY(CU(StreamSynchronize, stream));
    }
    return STATUS_OK;
}

static status launch_one(struct props *props)
{
    return bench_launch(props->bench, &props->errand);
}

static status launch_graph(struct props *props)
{
    return CU(GraphLaunch, props->graph, props->bench->trial.stream);
}

static void destroy_graph(struct props *props)
{
    if (props->graph)
        cu.GraphExecDestroy(props->graph);
    props->graph = NULL;
}

static status build_graph(struct props *props)
{
    CUstream stream = props->bench->trial.stream;
    destroy_graph(props);
    TRY(CU(StreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    status queued = STATUS_OK;
    for (int i = 0; i < props->kernels && queued == STATUS_OK; i++)
        queued = launch_one(props);
    return race_end_capture(stream, queued, &props->graph);
}

/* With `kernels`, the action gets a graph of so many. */
static status time_launches(struct bench *bench, const struct measurement *measurement, int kernels,
                            action *act, enum waiting waiting, struct reading *reading)
{
    struct props props = {.bench = bench, .measurement = measurement, .kernels = kernels};
    *reading = (struct reading){0};
    TRY(bench_load(bench, measurement, &props.errand));
    status outcome = kernels ? build_graph(&props) : STATUS_OK;
    if (outcome == STATUS_OK)
        outcome = time_action(&props, act, waiting, &reading->value);
    destroy_graph(&props);
    return outcome;
}

status take_launch_call(struct bench *bench, const struct measurement *measurement,
                        struct reading *reading)
{
    return time_launches(bench, measurement, 0, launch_one, WAIT_UNTIMED, reading);
}

status take_launch_trip(struct bench *bench, const struct measurement *measurement,
                        struct reading *reading)
{
    return time_launches(bench, measurement, 0, launch_one, WAIT_AFTER_EACH, reading);
}

status take_graph_build(struct bench *bench, const struct measurement *measurement,
                        struct reading *reading)
{
    enum { KERNELS = 100 };
    TRY(time_launches(bench, measurement, KERNELS, build_graph, WAIT_UNTIMED, reading));
    reading->value /= KERNELS;
    return STATUS_OK;
}

status take_graph_call(struct bench *bench, const struct measurement *measurement,
                       struct reading *reading)
{
    return time_launches(bench, measurement, 1, launch_graph, WAIT_UNTIMED, reading);
}

status take_graph_trip(struct bench *bench, const struct measurement *measurement,
                       struct reading *reading)
{
    return time_launches(bench, measurement, 1, launch_graph, WAIT_AFTER_EACH, reading);
}

static status transfer(struct props *props)
{
    const struct bench *bench = props->bench;
    if (props->measurement->to_host)
        return CU(MemcpyDtoHAsync, props->host, bench->data, props->bytes, bench->trial.stream);
    return CU(MemcpyHtoDAsync, bench->data, props->host, props->bytes, bench->trial.stream);
}

status take_transfer(struct bench *bench, const struct measurement *measurement,
                     struct reading *reading)
{
    struct props props = {
        .bench = bench,
        .measurement = measurement,
        .bytes = (size_t)min64((int64_t)measurement->work, (int64_t)bench->data_bytes),
    };
    if (measurement->pageable)
        props.host = malloc(props.bytes);
    else
        TRY(CU(MemHostAlloc, &props.host, props.bytes, 0));
    if (!props.host)
        return FAIL_MEMORY();
    /* Untouched pages would all be one page of zeros. */
    memset(props.host, 1, props.bytes);

    double ns = 0;
    status outcome = time_action(&props, transfer, WAIT_AFTER_EACH, &ns);
    if (measurement->pageable)
        free(props.host);
    else
        cu.MemFreeHost(props.host);
    *reading =
        (struct reading){measurement->quantity == QUANTITY_BYTES ? (double)props.bytes / ns : ns};
    return outcome;
}
