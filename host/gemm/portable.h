/* What the cp.async families share on the host: all but how a warp multiplies. */
#ifndef HOST_GEMM_PORTABLE_H
#define HOST_GEMM_PORTABLE_H

#include "host/gemm/repack.h"
#include "kernels_src/gemm/portable.h"

enum portable_knob {
    P_TILE_M,
    P_TILE_N,
    P_TILE_K,
    P_WARPS_M,
    P_WARPS_N,
    P_WARPS_K,
    P_STAGES,
    P_GROUPS,
    P_BAND, /* rows of tiles */
    P_TRIGGER,
    P_REPACK, /* operands that are not aligned are repacked, and not read in place */
    PORTABLE_KNOBS
};

extern const struct knob portable_knobs[PORTABLE_KNOBS];

/* How a family's warps multiply a problem's type on a target. */
struct warp_math {
    int slice_k;
    int fewest_slices, most_slices; /* that are worth offering, for a warp in a step */
    int least_m, least_n;           /* of a warp's part of a tile */
    int most_area;                  /* likewise */
    int sum_registers;              /* that one sum takes */
    double fragment_registers;      /* of a thread, for each row and column of its warp's part */
    int other_registers;
    double products_per_cycle; /* of an SM */
    /* Cycles of shared memory for a warp to read one element of A, and of B. */
    double read_cycles[2];
    double conversions[2]; /* the work on each in registers, where rounding to tf32 is 1 */
    int (*operand_bytes)(const struct gemm *, bool is_b, int extent, int tile_k);
};

/* Each family's own. NULL, or why it cannot serve the problem. */
const char *mma_math(const struct gemm *gemm, const struct target *target, struct warp_math *math);
const char *simt_math(const struct gemm *gemm, const struct target *target, struct warp_math *math);

/* A variant laid over a problem. */
struct portable_shape {
    struct gemm gemm; /* with the alignments that any repacking gives */
    struct repack a, b;
    struct warp_math math;
    const int *knobs;
    int warp_m, warp_n, warps;
    int64_t tiles_m, tiles_n, steps;
    int64_t tiles;      /* in a grouped product, as many as are expected */
    int64_t most_tiles; /* however the rows are divided */
    int stage_bytes, shared_bytes;
    int pass_rows; /* of sums that shared memory takes at once */
    int registers; /* a thread's, by estimate */
    int resident;  /* blocks on an SM */
};

/* The rows that one matrix of B multiplies: in a grouped product, their mean where there are any.
 */
int64_t portable_rows(const struct gemm *gemm);

/* Why neither family serves the problem, or NULL. */
const char *portable_problem_objection(const struct gemm *gemm, const struct target *target);

const char *portable_math(const struct family *family, const struct gemm *gemm,
                          const struct target *target, struct warp_math *math);

/* The family must serve the problem. */
struct portable_shape portable_shape_of(const struct problem *problem, const struct target *target,
                                        const struct variant *variant);

void portable_enumerate(const struct family *family, struct candidates *candidates);

/* Hooks of a struct family. */
const char *portable_objection(const struct problem *problem, const struct target *target,
                               const struct variant *variant);
double portable_cost(const struct problem *problem, const struct target *target,
                     const struct variant *variant);
void portable_define(const struct problem *problem, const struct target *target,
                     const struct variant *variant, struct recipe *recipe);
bool portable_needs_workspace(const struct problem *problem, const struct variant *variant);
struct block portable_block(const struct problem *problem, const struct target *target,
                            const struct variant *variant);
status portable_prepare(struct plan *plan, const struct binary *binary);
status portable_launch(const struct plan *plan, const void *untyped, CUdeviceptr workspace,
                       CUstream stream);

#endif
