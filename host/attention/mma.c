/* Attention with mma.sync: kernels_src/attention/mma.cu. */
#include <assert.h>

#include "host/attention/portable.h"
#include "jit/numbers.h"

enum { SECTION = A_KNOBS, KNOBS };

static const struct knob knobs[KNOBS] = {ATTENDER_KNOBS, [SECTION] = SECTION_KNOB};

struct state {
    struct launch launch;
    struct attention_walk walk;
};
static_assert(sizeof(struct state) <= PLAN_STATE_SIZE, "the state fits in a plan");

static struct attender shape_of(const struct problem *problem, const struct target *target,
                                const struct variant *variant)
{
    return attender_of(problem, target, variant, 1, false);
}

static void offer_tiles(struct candidates *candidates, int parts)
{
    /* Rows, and the warps that divide them. */
    static const int tiles[][2] = {{16, 1}, {32, 2}, {64, 4}, {128, 4}, {128, 8}, {256, 8}};
    struct attention a = attention_of(candidates->problem);
    for (int i = 0; i < COUNT_OF(tiles); i++) {
        for (int tile_n = 16; tile_n <= 128; tile_n *= 2) {
            struct variant variant = {&attention_mma, {tiles[i][0], tile_n, parts, tiles[i][1]}};
            int *v = variant.knobs;
            v[SECTION] = a.causal ? 16 : 1;
            /* A single stage is for when no more fit. */
            bool offered = false;
            for (v[A_STAGES] = 3; v[A_STAGES] > offered; v[A_STAGES]--)
                for (v[A_HOLD] = 0; v[A_HOLD] <= 1; v[A_HOLD]++)
                    offered |= candidates_offer(candidates, &variant);
        }
    }
}

/* Each part computes the scores again, so one more is only for when no tile fits. */
static void enumerate(struct candidates *candidates)
{
    int parts = (int)ceil_div(attention_of(candidates->problem).dim, WIDEST_PART);
    int before = candidates->count;
    offer_tiles(candidates, parts);
    if (candidates->count == before)
        offer_tiles(candidates, parts + 1);
}

static const char *objection(const struct problem *problem, const struct target *target,
                             const struct variant *variant)
{
    struct attender shape = shape_of(problem, target, variant);
    return attender_objection(&shape, target);
}

static double cost(const struct problem *problem, const struct target *target,
                   const struct variant *variant)
{
    const double start_ns = 1500;
    const double tile_ns = 2000;
    struct attender shape = shape_of(problem, target, variant);
    int64_t sms = attention_sms(&shape.tiling.attention, target);
    int blocks = (int)min64(shape.running_blocks, ceil_div(shape.tiling.count, sms));
    const struct schedule schedule = {variant->knobs[SECTION], sms * blocks, false,
                                      attender_step_ns(&shape, target, blocks), tile_ns};
    return start_ns + tiling_ns(problem, target, &shape.tiling, &schedule);
}

static void define(const struct problem *problem, const struct target *target,
                   const struct variant *variant, struct recipe *recipe)
{
    struct attender shape = shape_of(problem, target, variant);
    attender_define(&shape, recipe);
}

static struct block block(const struct problem *problem, const struct target *target,
                          const struct variant *variant)
{
    struct attender shape = shape_of(problem, target, variant);
    return attender_block(&shape);
}

static status prepare(struct plan *plan, const struct binary *binary)
{
    struct attender shape = shape_of(&plan->problem, &plan->context->target, &plan->variant);
    struct block own = attender_block(&shape);
    struct state state = {
        .launch = {.threads = (unsigned)own.threads, .shared_bytes = (unsigned)own.shared_bytes},
        .walk = tiling_walk(&shape.tiling, plan->variant.knobs[SECTION]),
    };
    TRY(attention_load(plan, binary, own.kernel, walk_workers(state.walk), &state.launch));
    memcpy(plan->state, &state, sizeof state);
    return STATUS_OK;
}

static status launch(const struct plan *plan, const void *operands, CUdeviceptr workspace,
                     CUstream stream)
{
    (void)workspace;
    const struct attention_call *call = operands;
    struct state state;
    memcpy(&state, plan->state, sizeof state);
    const struct portable_attention arguments = {.call = *call, .walk = state.walk};
    return launch_kernel(&state.launch, &arguments, stream);
}

const struct family attention_mma = {
    "mma",     "attention/mma.cu",
    knobs,     KNOBS,
    enumerate, objection,
    cost,      define,
    prepare,   launch,
    NULL,      block,
};
