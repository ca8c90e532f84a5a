/* Launches kernels. */
#ifndef JIT_LAUNCH_H
#define JIT_LAUNCH_H

#include <stdbool.h>

#include "jit/target.h"

enum {
    LONGEST_GRID_SIDE = 65535, /* along y and z */
    WARP = 32,
    REGISTERS_PER_SM = 65536,
    REGISTER_STEP = 8,            /* a thread has a multiple of this many */
    SCHEDULERS = 4,               /* of an SM, each with its share of those */
    RESERVED_SHARED_BYTES = 1024, /* by the driver, for each block */
    FIRST_WITH_CP_ASYNC = 80,     /* these three are capabilities */
    FIRST_WITH_CLUSTERS = 90,
    FIRST_WITH_DEPENDENT_LAUNCH = 90,
};

/* Of an H100's SMs, the share that clusters of more than two blocks can use. */
#define SHARE_IN_CLUSTERS 0.91

/* How many blocks of this size an SM's shared memory holds. */
static inline int launch_blocks_by_shared(const struct target *target, int shared_bytes)
{
    return (target->shared_bytes + RESERVED_SHARED_BYTES) / (shared_bytes + RESERVED_SHARED_BYTES);
}

struct launch {
    CUfunction function;
    unsigned blocks[3];
    unsigned threads;
    unsigned shared_bytes;
    unsigned cluster; /* blocks along x; 0 or 1 for no cluster */
    bool dependent;   /* may start early: only for code that waits with griddepcontrol */
};

/* For a kernel whose only parameter is one struct. */
status launch_kernel(const struct launch *launch, const void *arguments, CUstream stream);

/* For any list of parameters, and a block with these sides. It sets no cluster or dependence. */
status launch_ordinary(const struct launch *launch, const unsigned sides[3],
                       void *const *parameters, CUstream stream);

/* Lets the function have all the shared memory that a block may have. */
status launch_allow_shared(CUfunction function, int shared_bytes);

/* How many of the launch's blocks an SM runs at once. */
status launch_blocks_per_sm(const struct launch *launch, int *blocks);

/* How many of the launch's clusters the current context runs at once; an error if none fits. */
status launch_resident_clusters(const struct launch *launch, int *clusters);

#endif
