/* The family for grouped products on Hopper: kernels_src/gemm/grouped.cu. */
#include <assert.h>
#include <math.h>

#include "host/gemm/cost.h"
#include "host/gemm/hopper_launch.h"
#include "jit/numbers.h"

static const struct knob knobs[HOPPER_KNOBS] = {
    HOPPER_KNOB_ROWS(true),
    [BAND_AXIS] = {"band_axis"},
    [BAND] = {"band"},
};

static_assert(sizeof(struct hopper_plan) <= PLAN_STATE_SIZE, "the state fits in a plan");

static int shared_bytes(const struct hopper_shape *shape)
{
    return shape->header_bytes + shape->knobs[STAGES] * shape->stage_bytes;
}

/* However the rows are divided. */
static int64_t most_units(const struct hopper_shape *shape)
{
    const struct hopper_side *rows = shape->knobs[SWAP] ? &shape->right : &shape->left;
    const struct hopper_side *columns = shape->knobs[SWAP] ? &shape->left : &shape->right;
    return columns->units * min64(rows->units + shape->gemm.batch - 1, shape->gemm.m);
}

static const char *objection(const struct problem *problem, const struct target *target,
                             const struct variant *variant)
{
    const int *v = variant->knobs;
    const char *shared_objection = hopper_objection(problem, target, variant);
    if (shared_objection)
        return shared_objection;
    struct hopper_shape shape = hopper_shape_of(problem, variant);
    if (hopper_needs_workspace(problem, variant))
        return "TMA cannot read an operand as it lies, and a grouped product has no workspace";
    if (v[v[SWAP] ? CLUSTER_N : CLUSTER_M] > 1)
        return "a cluster's blocks have the same rows";
    if (most_units(&shape) > INT32_MAX / 2)
        return "there are too many tiles";
    if (shared_bytes(&shape) > target->shared_bytes)
        return "the stages do not fit in shared memory";
    return NULL;
}

static void offer_stages(struct candidates *candidates, struct variant variant)
{
    enum { MOST_STAGES = 12, MOST_BLOCKS = 3 };
    int *v = variant.knobs;
    struct hopper_shape shape = hopper_shape_of(candidates->problem, &variant);
    for (int blocks = 1; blocks <= (hopper_trades_registers(v) ? 1 : MOST_BLOCKS); blocks++) {
        v[STAGES] = hopper_stages_that_fit(&shape, candidates->target, blocks, 0);
        if (v[STAGES] >= FEWEST_STAGES && (v[STAGES] <= MOST_STAGES || blocks == MOST_BLOCKS))
            candidates_offer(candidates, &variant);
    }
}

static void offer_forms(struct candidates *candidates, struct variant variant)
{
    enum { NARROW = 64 }; /* such tiles wait for memory */
    int *v = variant.knobs;
    struct gemm g = gemm_of(candidates->problem);
    int rows = v[v[SWAP] ? TILE_N : TILE_M];
    v[EVICT] = g.m <= g.batch * rows ? 2 : 0;
    for (int form = 0; form < (rows < NARROW ? 2 : 4); form++) {
        v[PINGPONG] = form % 2;
        v[v[SWAP] ? CLUSTER_M : CLUSTER_N] = 1 + form / 2;
        offer_stages(candidates, variant);
        for (struct variant deep = variant;
             v[EVICT] && deep.knobs[TILE_K] < knobs[TILE_K].highest;) {
            deep.knobs[TILE_K] *= 2;
            offer_stages(candidates, deep);
        }
    }
}

static void enumerate(struct candidates *candidates)
{
    static const int widths[] = {8, 16, 24, 32, 48, 64, 80, 96, 128, 144, 160, 176, 192, 256};
    struct gemm g = gemm_of(candidates->problem);
    if (!g.grouped || hopper_problem_objection(&g, candidates->target))
        return;
    struct variant variant = variant_default(&gemm_grouped);
    int *v = variant.knobs;
    v[TILE_K] = hopper_shallowest_step(&g);
    for (v[SWAP] = gemm_is_packed(&g); v[SWAP] <= 1; v[SWAP]++) {
        for (v[TILE_M] = 64; v[TILE_M] <= 256; v[TILE_M] *= 2) {
            for (int i = 0; i < COUNT_OF(widths); i++) {
                v[TILE_N] = widths[i];
                if (v[SWAP] || widths[i] % 64 == 0)
                    offer_forms(candidates, variant);
            }
        }
    }
}

static double cost(const struct problem *problem, const struct target *target,
                   const struct variant *variant)
{
    struct hopper_shape shape = hopper_shape_of(problem, variant);
    const struct hopper_schedule schedule = {EPILOGUE_TMA, 1, 1, shared_bytes(&shape),
                                             .store = STORE_FRAGMENTS};
    /* Memory delivers longer runs of a row faster. */
    const double gain_of_a_doubling = 0.01;
    double doublings = log2((double)variant->knobs[TILE_K] / hopper_shallowest_step(&shape.gemm));
    return hopper_cost(&shape, &schedule, target) * (1 - gain_of_a_doubling * doublings);
}

static struct block block(const struct problem *problem, const struct target *target,
                          const struct variant *variant)
{
    (void)target;
    struct hopper_shape shape = hopper_shape_of(problem, variant);
    return hopper_block(variant->knobs, shared_bytes(&shape));
}

static status prepare(struct plan *plan, const struct binary *binary)
{
    struct hopper_shape shape = hopper_shape_of(&plan->problem, &plan->variant);
    struct hopper_plan prepared;
    int resident = 0;
    TRY(hopper_prepare(plan, binary, 1, shared_bytes(&shape), &prepared, &resident));
    prepared.launch.blocks[0] *= (unsigned)min64(most_units(&shape), resident);
    memcpy(plan->state, &prepared, sizeof prepared);
    return STATUS_OK;
}

const struct family gemm_grouped = {
    .name = "grouped",
    .file = "gemm/grouped.cu",
    .knobs = knobs,
    .knob_count = HOPPER_KNOBS,
    .enumerate = enumerate,
    .objection = objection,
    .cost = cost,
    .define = hopper_define,
    .prepare = prepare,
    .launch = hopper_launch,
    .block = block,
};
