/* The arguments and geometry of every kernel of the probe. The host and the kernels read this file.
 *
 * A kernel repeats one round of work. The host divides the work by the time. */
#ifndef KERNELS_PROBE_PROBE_H
#define KERNELS_PROBE_PROBE_H

#ifdef __cplusplus
#include "device/tensor_map.h"
#else
#include "kernels_src/device/tensor_map.h"
#endif

/* The values of DTYPE. */
enum probe_dtype {
    PROBE_F32,
    PROBE_TF32,
    PROBE_F16,
    PROBE_BF16,
    PROBE_F64,
    PROBE_E4M3 = 6,
    PROBE_I8 = 8
};

enum {
    PROBE_THREADS = 256, /* of a block that measures a rate */
    PROBE_STEPS = 256,   /* measured instructions in a thread's round, unless it says otherwise */
    PROBE_ACCESSES = 4,  /* in a thread's round, for a rate of global memory or of atomics */
    PROBE_VECTOR_BYTES = 16,
    PROBE_ROW_BYTES = 128, /* of a cache line, a TMA box and the banks of shared memory */

    /* What a block moves in a round, if it moves vectors. */
    PROBE_TILE_BYTES = PROBE_THREADS * PROBE_ACCESSES * PROBE_VECTOR_BYTES,
    PROBE_SMALL_BOX_BYTES = 8 * PROBE_ROW_BYTES, /* for TMA's latency */
    PROBE_STAGES = 4,
    PROBE_RING_BYTES = PROBE_STAGES * (PROBE_TILE_BYTES + 8), /* with a barrier for each stage */

    /* wgmma's round is one stage of a block with this tile of sums. */
    PROBE_TILE_M = 128,
    PROBE_TILE_N = 256,
    PROBE_WGMMA_BYTES = PROBE_STAGES * ((PROBE_TILE_M + PROBE_TILE_N) * PROBE_ROW_BYTES + 16),
    PROBE_FED_THREADS = PROBE_THREADS + 32, /* with a warp that refills the stages */
    PROBE_CLUSTER = 2,                      /* of such blocks */
};

struct probe_report {
    /* The first block adds what its rounds took. */
    unsigned long long cycles, nanoseconds;
    unsigned sink; /* where results might be stored, so that they must be computed */
};

struct probe_arguments {
    struct tensor_map map; /* the data as rows of PROBE_ROW_BYTES, for the kernels that use TMA */
    char *data;
    struct probe_report *report;
    unsigned mask; /* the data's bytes, which are a power of two, less one */
    int rounds;
    unsigned stride; /* between the elements of neighbouring threads */
    unsigned zero;   /* which the compiler cannot know, and so it cannot merge two accesses */
};

#endif
