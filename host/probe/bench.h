/* The stream and the memory on which measurements are taken. */
#ifndef HOST_PROBE_BENCH_H
#define HOST_PROBE_BENCH_H

#include "autotune/race.h"
#include "host/probe/measurement.h"
#include "jit/launch.h"

struct bench {
    struct trial trial; /* of no problem: it lends its stream and memory, and its races */
    CUdeviceptr data, report;
    size_t data_bytes; /* a power of two */
};

/* The context must be current until bench_close. */
status bench_open(struct context *context, struct bench *bench);
void bench_close(struct bench *bench);

/* A measurement's kernel, ready to be launched. */
struct errand {
    struct probe_arguments arguments;
    struct launch launch;
};

/* Loads the kernel. The grid is one block. */
status bench_load(struct bench *bench, const struct measurement *measurement,
                  struct errand *errand);

status bench_launch(const struct bench *bench, const struct errand *errand);

/* Gives the mean time of one launch in graphs of them. `call_ns` is as for race_run. */
status bench_race(struct bench *bench, const struct errand *errand, const struct race_rules *rules,
                  double call_ns, double *mean_ns);

/* The ways to take a measurement. These are timed on the GPU, in device_timing.c. */
status take_rate(struct bench *, const struct measurement *, struct reading *);
status take_latency(struct bench *, const struct measurement *, struct reading *);
status take_graph_kernel(struct bench *, const struct measurement *, struct reading *);

/* These are timed by the host's clock, in host_timing.c. */
status take_launch_call(struct bench *, const struct measurement *, struct reading *);
status take_launch_trip(struct bench *, const struct measurement *, struct reading *);
status take_graph_build(struct bench *, const struct measurement *, struct reading *);
status take_graph_call(struct bench *, const struct measurement *, struct reading *);
status take_graph_trip(struct bench *, const struct measurement *, struct reading *);
status take_transfer(struct bench *, const struct measurement *, struct reading *);

#endif
