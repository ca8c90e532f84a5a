/* The cost model of the 16-bit families: nanoseconds for one call among other kernels. It ranks
 * candidates, and promises nothing about their true times. */
#ifndef HOST_GEMM_COST_H
#define HOST_GEMM_COST_H

#include "host/gemm/hopper.h"

/* How a wgmma family runs a shape. */
struct hopper_schedule {
    enum { EPILOGUE_TMA, EPILOGUE_THROUGH_SHARED, EPILOGUE_DIRECT } epilogue;
    int split, groups;
    int shared_bytes;
    struct stream_schedule stream;
};

double hopper_cost(const struct hopper_shape *shape, const struct hopper_schedule *schedule,
                   const struct target *target);

/* What the tiny family asks of the GPU. */
struct tiny_load {
    int64_t blocks;
    int warps, split;
    int tile_area;
    int rounds;         /* of loads that a warp waits for, one after the other */
    double block_bytes; /* that a block loads */
    int registers;      /* of a thread */
};

double tiny_cost(const struct gemm *gemm, const struct tiny_load *load,
                 const struct target *target);

#endif
