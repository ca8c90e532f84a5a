/* The cost model: nanoseconds for one call among other kernels. It ranks
 * candidates, and promises nothing about their true times. */
#ifndef HOST_GEMM_COST_H
#define HOST_GEMM_COST_H

#include "host/gemm/repack.h"
#include "host/rates.h"
#include "kernels_src/gemm/hopper.h"

struct hopper_shape;

/* A smooth maximum: units of the GPU overlap, but not perfectly. */
double cost_slowest(const double *times, int count, double sharpness);

/* The least traffic at the bus's peak. */
double cost_memory_ns(const struct gemm *gemm, const struct target *target);

double repack_cost(const struct repack *left, const struct repack *right,
                   const struct target *target);

/* How a wgmma family runs a shape. */
struct hopper_schedule {
    enum { EPILOGUE_TMA, EPILOGUE_THROUGH_SHARED, EPILOGUE_DIRECT } epilogue;
    int split, groups;
    int shared_bytes;
    struct stream_schedule stream;
    int store; /* with EPILOGUE_TMA: STORE_TMA and so on */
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

/* What the gemv family asks of the GPU. */
struct gemv_load {
    double blocks, steps;
    int groups, registers;
    int row_bytes, rows; /* that a block reads in a step */
    int loads, products; /* of a thread in a step */
    int sums;            /* of a thread */
};

double gemv_cost(const struct gemm *gemm, const struct gemv_load *load,
                 const struct target *target);

#endif
