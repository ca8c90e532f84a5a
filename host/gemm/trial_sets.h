/* Where a trial's scratch operands lie. A set holds each operand in turn, between guards. */
#ifndef HOST_GEMM_TRIAL_SETS_H
#define HOST_GEMM_TRIAL_SETS_H

#include "host/gemm/gemm.h"

/* C has a place of its own only when gating makes it wider than D. */
enum {
    SET_A,
    SET_B,
    SET_C,
    SET_D,
    SET_INPUTS,
    SET_SCALES = SET_INPUTS + EPILOGUE_INPUTS,
    SET_PLACES = SET_SCALES + 2,
};

/* All zero for an operand that is absent. */
struct set_place {
    int64_t start, offset, end; /* bytes into the set: its guard, its data, and the next guard */
    int64_t ld, stride;         /* in elements */
    enum gemm_dtype dtype;      /* GEMM_I8 for packed weights */
};

struct set_layout {
    struct set_place places[SET_PLACES];
    int64_t bytes;
};

/* The operands have exactly the problem's alignment classes, and are packed if those allow. */
status set_lay_out(const struct gemm *gemm, struct set_layout *layout);

/* The operands of the set at that address, without their scalars and their groups' rows. */
struct gemm_operands set_operands(const struct set_layout *layout, CUdeviceptr address);

/* Writes the rows that each group has in every set of a grouped problem: `batch` counts, whose sum
 * is m. Each row goes to a random group, the same in every run. */
void set_route(const struct gemm *gemm, int32_t *rows);

#endif
