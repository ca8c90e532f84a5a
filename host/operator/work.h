/* What the operators' families share. Each says how a variant divides a problem, and the rest
 * follows from that. */
#ifndef HOST_OPERATOR_WORK_H
#define HOST_OPERATOR_WORK_H

#include "host/operator/operator.h"
#include "kernels_src/operator/grid.h"

enum { STATIC_SHARED_BYTES = 48 << 10, SUMMARIES_SHARED_BYTES = 2048 };

struct operator_work {
    struct operator_grid grid;
    int64_t blocks;
    int threads, shared_bytes, cluster;
    bool shared_is_dynamic;

    /* Estimates, for the cost model. */
    int registers;
    int summary_bytes;   /* of shared memory, beside shared_bytes */
    double instructions; /* of a thread */
    double waits_ns;     /* that a block spends on latencies, one after another */
    double reread_bytes; /* from memory, beyond the least */
};

/* Of a load from memory while that is busy. */
#define OPERATOR_LOAD_NS 740.0

/* The registers that a run of that part fills while it is in flight. */
int operator_words_in_flight(const struct operator_problem *o, enum operator_part part);

/* A thread's, for the arithmetic on one element. */
double operator_instructions(const struct operator_problem *o);

/* The parameters of kernels_src/operator/runs.cuh, and OP. */
void operator_define(const struct operator_problem *o, int run, int spacing, struct recipe *recipe);

/* An estimate, for the whole GPU. */
int64_t operator_resident_blocks(const struct target *target, const struct operator_work *work);

/* The blocks of kernels_src/operator/crews.cuh that have work, if that many can run at once. */
int64_t operator_crew_blocks(const struct operator_grid *grid, int64_t resident);

double operator_cost(const struct problem *problem, const struct target *target,
                     const struct operator_work *work);

struct block operator_block(const struct operator_work *work);

/* `grouped` is NULL, or the same work divided among groups of blocks, which runs in place of
 * `whole` if there is a workspace. */
status operator_prepare(struct plan *plan, const struct binary *binary,
                        const struct operator_work *whole, const struct operator_work *grouped);

status operator_launch(const struct plan *plan, const void *operands, CUdeviceptr workspace,
                       CUstream stream);

/* Each family's variant that serves any size and spacing of its ops. The transpose's is its
 * default. */
struct variant operator_elements_for_all(const struct operator_problem *o);
struct variant operator_rows_for_all(void);

#endif
