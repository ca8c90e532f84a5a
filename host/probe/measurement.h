/* What the probe can measure: one table, and the ways in which its rows are taken. */
#ifndef HOST_PROBE_MEASUREMENT_H
#define HOST_PROBE_MEASUREMENT_H

#include "jit/recipe.h"
#include "kernels_src/probe/probe.h"

struct bench;
struct measurement;

enum quantity {
    QUANTITY_BYTES,      /* a nanosecond */
    QUANTITY_FLOPS,      /* a nanosecond */
    QUANTITY_OPERATIONS, /* of single threads, a nanosecond */
    QUANTITY_LATENCY,    /* nanoseconds of one step in a kernel */
    QUANTITY_DELAY,      /* nanoseconds of something that the driver does */
};

struct reading {
    double value; /* as its quantity says */
    double ghz;   /* the SM's clock meanwhile; 0 where that is beside the point */
};

/* Where the data fit. */
enum reach { REACH_L2, REACH_L1, REACH_MEMORY };

enum need { NEED_NOTHING, NEED_SM_80, NEED_SM_90, NEED_HOPPER };

struct measurement {
    const char *name; /* its group, a dot, and the rest */
    const char *summary;
    enum quantity quantity;
    status (*take)(struct bench *, const struct measurement *, struct reading *);
    const char *file, *kernel; /* NULL if it runs none */
    /* What a block does in a round, in the quantity's terms; for a latency, its steps. */
    double work;
    int rounds;

    enum need need;
    enum probe_dtype dtype;
    enum reach reach;
    unsigned stride;
    unsigned threads;      /* 0 for PROBE_THREADS */
    unsigned cluster;      /* its blocks; 0 for none */
    unsigned shared_bytes; /* of a block */
    int blocks_per_sm;     /* for a rate, unless the grid makes one pass through memory */
    unsigned box_bytes;    /* of the tensor map; 0 for none */
    bool chases;           /* the data are a chain of pointers, and not random numbers */
    bool dependent;        /* launched to overlap the kernel before it */
    bool to_host, pageable;
};

extern const struct measurement measurements[];
extern const int measurement_count;

/* NULL if there is none of that name. */
const struct measurement *measurement_find(const char *name);

/* Whether the text is its name, the parts of that before a dot, or a shell pattern of either. */
bool measurement_matches(const struct measurement *measurement, const char *text);

/* Why the target cannot take it, as "needs sm_80", or NULL if it can. */
const char *measurement_objection(const struct measurement *measurement,
                                  const struct target *target);

/* Only for one that has a file. */
struct recipe measurement_recipe(const struct measurement *measurement,
                                 const struct target *target);

/* Compiles, on every core, the kernels of those that the target can take. */
status measurements_compile(const struct measurement *const *chosen, int count,
                            const struct target *target);

#endif
