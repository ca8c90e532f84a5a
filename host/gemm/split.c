/* The family for products with few tiles: kernels_src/gemm/split.cu. */
#include <assert.h>

#include "host/gemm/cost.h"
#include "host/gemm/hopper_launch.h"
#include "jit/numbers.h"

enum {
    SPLIT = HOPPER_KNOBS, /* parts of k within a cluster */
    GROUPS,               /* clusters that share a tile, through a workspace */
    KNOBS
};

static const struct knob knobs[KNOBS] = {
    HOPPER_KNOB_ROWS(false),
    HOPPER_WALK_ROWS,
    [SPLIT] = {.name = "split", .lowest = 1, .highest = LARGEST_CLUSTER, .fallback = 1},
    [GROUPS] = {.name = "groups", .lowest = 1, .highest = 512, .fallback = 1},
};

struct state {
    struct hopper_plan hopper;
    struct launch combine;
};
static_assert(sizeof(struct state) <= PLAN_STATE_SIZE, "the state fits in a plan");

/* The tile of sums takes the ring's place. */
static int shared_bytes(const struct hopper_shape *shape)
{
    const int *v = shape->knobs;
    return shape->header_bytes + (int)max64((int64_t)v[STAGES] * shape->stage_bytes,
                                            (int64_t)SUMS_BYTES(v[TILE_M], v[TILE_N], v[SWAP]));
}

static const char *objection(const struct problem *problem, const struct target *target,
                             const struct variant *variant)
{
    const int *v = variant->knobs;
    const char *shared_objection = hopper_objection(problem, target, variant);
    if (shared_objection)
        return shared_objection;
    struct hopper_shape shape = hopper_shape_of(problem, variant);
    if (shape.gemm.reproducible && v[SPLIT] > 1)
        return IN_ORDER_ONLY;
    if (shape.team * v[SPLIT] > LARGEST_CLUSTER)
        return "a cluster has at most 8 blocks";
    if ((int64_t)v[SPLIT] * v[GROUPS] > shape.steps)
        return "k has fewer steps than parts";
    if (shared_bytes(&shape) > target->shared_bytes)
        return "the stages or the sums do not fit in shared memory";
    int64_t blocks = shape.units * shape.team * v[SPLIT];
    return v[GROUPS] > 1 ? partials_objection(&shape.gemm, target, blocks, v[GROUPS])
                         : gemm_blocks_objection(&shape.gemm, target, blocks);
}

static void offer(struct candidates *candidates, struct variant variant)
{
    enum { SHORTEST_GROUP = 8, SMALL_TILE = 64 * 64, LARGE_TILE = 128 * 128 };
    static const int splits[] = {1, 2, 3, 4, 6, 8};
    int *v = variant.knobs;
    struct hopper_shape shape = hopper_shape_of(candidates->problem, &variant);
    int64_t sms = gemm_sms(&shape.gemm, candidates->target);
    int64_t tiles = shape.units * shape.team;
    int area = v[TILE_M] * v[TILE_N];
    /* Small tiles are the skinny family's work, and more than one wave the persistent family's,
     * unless they cannot store this D. */
    bool takes_small = !hopper_d_is_in_pairs(&shape.gemm);
    bool takes_waves = takes_small && v[TILE_N] < CHUNK && shape.right.units == 1;
    int64_t most_blocks = area <= LARGE_TILE / 2 ? 2 * sms : sms;

    for (int i = 0; i < COUNT_OF(splits); i++) {
        v[SPLIT] = splits[i];
        int64_t blocks = tiles * v[SPLIT];
        if (blocks > most_blocks *
                         hopper_usable_sms(&shape.gemm, candidates->target, shape.team * v[SPLIT]) /
                         sms &&
            (v[SPLIT] > 1 || !takes_waves))
            break;
        if (area >= SMALL_TILE ? 3 * blocks >= 2 * sms : takes_small)
            hopper_offer_stages(candidates, variant, v[SPLIT], 0);

        struct variant grouped = variant;
        grouped.knobs[GROUPS] = (int)(sms / blocks);
        if (shape.team * v[SPLIT] <= 2 && tiles * LARGEST_CLUSTER <= sms &&
            shape.steps >= SHORTEST_GROUP * (sms / tiles))
            hopper_offer_stages(candidates, grouped, v[SPLIT] * grouped.knobs[GROUPS], 0);
    }
}

static void enumerate(struct candidates *candidates)
{
    hopper_enumerate(&gemm_split, candidates, offer);
}

static double cost(const struct problem *problem, const struct target *target,
                   const struct variant *variant)
{
    struct hopper_shape shape = hopper_shape_of(problem, variant);
    struct hopper_schedule schedule = {EPILOGUE_THROUGH_SHARED, variant->knobs[SPLIT],
                                       variant->knobs[GROUPS], shared_bytes(&shape)};
    return hopper_cost(&shape, &schedule, target);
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
    const int *v = plan->variant.knobs;
    struct hopper_shape shape = hopper_shape_of(&plan->problem, &plan->variant);
    struct state state = {0};
    int resident = 0;
    TRY(hopper_prepare(plan, binary, v[SPLIT], shared_bytes(&shape), &state.hopper, &resident));
    state.hopper.launch.blocks[0] *= (unsigned)shape.units;
    TRY(partials_prepare(plan, binary, v[GROUPS], &state.combine));
    memcpy(plan->state, &state, sizeof state);
    return STATUS_OK;
}

static status launch(const struct plan *plan, const void *untyped, CUdeviceptr workspace,
                     CUstream stream)
{
    const struct gemm_operands *operands = untyped;
    struct gemm g = gemm_of(&plan->problem);
    struct state state;
    memcpy(&state, plan->state, sizeof state);
    struct split_arguments arguments = {
        .loads = state.hopper.loads,
        .walk = state.hopper.walk,
        .output = gemm_output_of(&g, operands),
    };
    int groups = workspace ? plan->variant.knobs[GROUPS] : 1;
    TRY(hopper_begin(plan, &state.hopper, operands, &workspace, stream, &arguments.left,
                     &arguments.right));
    arguments.partials = groups > 1 ? (void *)workspace : NULL;
    arguments.loads.parts = parts_of(arguments.loads.parts.steps, arguments.loads.split * groups);
    state.hopper.launch.blocks[1] = (unsigned)groups;
    TRY(launch_kernel(&state.hopper.launch, &arguments, stream));
    return partials_combine(&g, &state.combine, &arguments.output, arguments.partials, groups,
                            stream);
}

const struct family gemm_split = {
    .name = "split",
    .file = "gemm/split.cu",
    .knobs = knobs,
    .knob_count = KNOBS,
    .enumerate = enumerate,
    .objection = objection,
    .cost = cost,
    .define = hopper_define,
    .prepare = prepare,
    .launch = launch,
    .needs_workspace = hopper_needs_workspace,
    .block = block,
};
