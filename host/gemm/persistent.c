/* The family for products with many tiles: kernels_src/gemm/persistent.cu. */
#include <assert.h>

#include "host/gemm/cost.h"
#include "host/gemm/hopper_launch.h"
#include "jit/numbers.h"

enum {
    PIECES = HOPPER_KNOBS, /* of k that helpers take from each tile of a short last wave, at most */
    LEAD,                  /* steps by which the helpers should finish before the owners */
    ZIGZAG,                /* k runs backwards in every other wave */
    EVICT_C,               /* a D that is larger than the L2 leaves it first */
    KNOBS
};

static const struct knob knobs[KNOBS] = {
    HOPPER_KNOB_ROWS(true),
    HOPPER_WALK_ROWS,
    [PIECES] = {.name = "pieces", .lowest = 0, .highest = 7, .fallback = 0},
    [LEAD] = {"lead", 0, 64, 0, 4, {0, 3, 8, 16}},
    [ZIGZAG] = {"zigzag", 0, 1, 0, 2, {0, 1}},
    [EVICT_C] = {"evict_c", 0, 1, 0, 2, {0, 1}},
};

struct state {
    struct hopper_plan hopper;
    struct stream_schedule schedule;
    struct map_form d; /* up to its last whole vector */
    int buffers, zigzag_wave, d_written_once;
    bool stores_by_tma, stages_input;
};
static_assert(sizeof(struct state) <= PLAN_STATE_SIZE, "the state fits in a plan");

static struct stream_schedule whole_schedule(const struct hopper_shape *shape)
{
    return (struct stream_schedule){.whole_units = (unsigned)shape->units};
}

/* It follows the GPU's wave and not the context's, so that the bits are the same in any context.
 * If there is nothing to gain, every unit is whole. */
static struct stream_schedule schedule_of(const struct hopper_shape *shape,
                                          const struct target *target)
{
    /* Storing a tile's sums takes as long whatever its size, and ping-pong hides most of it. */
    int64_t handover_steps = shape->knobs[PINGPONG] ? 1 : 4;
    int64_t wave = gemm_sms(&shape->gemm, target) / shape->team;
    int64_t shared = wave ? shape->units % wave : 0;
    if (shape->knobs[PIECES] == 0 || shared == 0)
        return whole_schedule(shape);
    int64_t per_unit = min64(shape->knobs[PIECES], max64(1, (wave - shared) / shared));
    int64_t helpers = wave - shared;
    if (shape->units < wave)
        helpers = min64(helpers, shared * per_unit);
    int64_t per_helper = ceil_div(shared * per_unit, helpers);
    int64_t piece_steps =
        (shape->steps - per_helper * handover_steps - shape->knobs[LEAD]) / (per_helper + per_unit);
    if (piece_steps < 1)
        return whole_schedule(shape);
    return (struct stream_schedule){
        .whole_units = (unsigned)(shape->units - shared),
        .helpers = (unsigned)helpers,
        .pieces = (unsigned)(shared * per_unit),
        .shared_units = divisor_of(shared),
        .owner_steps = (int)(shape->steps - per_unit * piece_steps),
        .piece_steps = (int)piece_steps,
    };
}

static int store_of(const struct gemm *g)
{
    if (gemm_out_bytes(g) != 2 || g->gated)
        return STORE_FRAGMENTS;
    return g->align_c >= 16 && g->n >= STORE_VECTOR ? STORE_TMA : STORE_ROWS;
}

static int buffer_bytes(const struct hopper_shape *shape)
{
    const int *v = shape->knobs;
    return store_of(&shape->gemm) == STORE_FRAGMENTS
               ? 0
               : HOPPER_CONSUMERS(v[TILE_M], v[PINGPONG]) * CHUNK_BYTES;
}

static int shared_bytes(const struct hopper_shape *shape, int buffers)
{
    return shape->header_bytes + shape->knobs[STAGES] * shape->stage_bytes +
           buffers * buffer_bytes(shape);
}

static bool is_one_wave(const struct hopper_shape *shape, const struct target *target)
{
    return shape->units * shape->team <= gemm_sms(&shape->gemm, target);
}

/* A block's last tile needs no buffer, except in ping-pong. One wave is launched whole, so each
 * tile is a last one. */
static int count_buffers(const struct hopper_shape *shape, const struct target *target)
{
    if (is_one_wave(shape, target) && !shape->knobs[PINGPONG])
        return 0;
    return shared_bytes(shape, 2) <= target->shared_bytes ? 2 : 1;
}

static const char *objection(const struct problem *problem, const struct target *target,
                             const struct variant *variant)
{
    const int *v = variant->knobs;
    const char *shared_objection = hopper_objection(problem, target, variant);
    if (shared_objection)
        return shared_objection;
    struct hopper_shape shape = hopper_shape_of(problem, variant);
    if (shape.gemm.reproducible && (v[PIECES] > 0 || v[ZIGZAG]))
        return IN_ORDER_ONLY;
    if (v[ZIGZAG] && gemm_has_block_scales(&shape.gemm))
        return "scales for blocks are read forwards";
    if (v[TILE_N] < CHUNK)
        return "tile_n is at least 64";
    if (shared_bytes(&shape, count_buffers(&shape, target)) > target->shared_bytes)
        return "the stages do not fit in shared memory";
    if (store_of(&shape.gemm) != STORE_FRAGMENTS &&
        v[STAGES] * shape.stage_bytes < HOPPER_CHUNKS(v[TILE_M], v[TILE_N]) * CHUNK_BYTES)
        return "the stages cannot hold a tile of D";
    if (v[PIECES] > 0 && shape.team > 2)
        return "larger clusters do not fill the GPU, so there is no wave to share";
    return NULL;
}

/* Each number of pieces that shortens the last wave by more than adding them takes. */
static void offer_pieces(struct candidates *candidates, struct variant variant)
{
    enum { FEWEST_SAVED_STEPS = 3, MOST_PIECES = 3 };
    unsigned offered = 0;
    for (variant.knobs[PIECES] = 1; variant.knobs[PIECES] <= MOST_PIECES; variant.knobs[PIECES]++) {
        struct hopper_shape shape = hopper_shape_of(candidates->problem, &variant);
        struct stream_schedule schedule = schedule_of(&shape, candidates->target);
        int64_t blocks = (int64_t)(schedule.helpers + schedule.shared_units.value) * shape.team;
        if (schedule.pieces > offered && schedule.piece_steps >= FEWEST_SAVED_STEPS &&
            3 * blocks >= 2 * (int64_t)gemm_sms(&shape.gemm, candidates->target))
            candidates_offer(candidates, &variant);
        offered = schedule.pieces;
    }
}

static void offer_schedules(struct candidates *candidates, struct variant variant)
{
    enum { MOST_STAGES = 12, SHARED_TILE = 128 * 96 };
    const struct target *target = candidates->target;
    int *v = variant.knobs;
    struct hopper_shape shape = hopper_shape_of(candidates->problem, &variant);
    int area = v[TILE_M] * v[TILE_N];
    int buffers = !is_one_wave(&shape, target);
    v[STAGES] = (int)min64(
        MOST_STAGES, hopper_stages_that_fit(&shape, target, 1, buffers * buffer_bytes(&shape)));
    if (v[STAGES] < FEWEST_STAGES)
        return;
    if (area >= SHARED_TILE)
        offer_pieces(candidates, variant);
    if (area <= 2 * CHUNK * CHUNK || 2 * shape.units * shape.team >= gemm_sms(&shape.gemm, target))
        candidates_offer(candidates, &variant);
}

static void offer(struct candidates *candidates, struct variant variant)
{
    enum { LARGE_TILE = 128 * 128 };
    int *v = variant.knobs;
    struct hopper_shape shape = hopper_shape_of(candidates->problem, &variant);
    int64_t blocks = shape.units * shape.team;
    int64_t sms = gemm_sms(&shape.gemm, candidates->target);
    /* Small tiles are for filling the SMs once or twice, or for a side that is no wider. */
    bool has_room_to_grow = shape.left.units > 1 && shape.right.units > 1;
    int large = shape.gemm.dtype == GEMM_TF32X3 ? LARGE_TILE * 3 / 4 : LARGE_TILE;
    if (v[TILE_M] * v[TILE_N] < large && blocks > 2 * sms && has_room_to_grow)
        return;
    if (shape.left.extent <= CHUNK / 2 && shape.right.extent > CHUNK)
        return;
    offer_schedules(candidates, variant);
    v[PINGPONG] = 1;
    if (blocks > sms)
        offer_schedules(candidates, variant);
}

static void enumerate(struct candidates *candidates)
{
    hopper_enumerate(&gemm_persistent, candidates, offer);
}

static double cost(const struct problem *problem, const struct target *target,
                   const struct variant *variant)
{
    struct hopper_shape shape = hopper_shape_of(problem, variant);
    struct hopper_schedule schedule = {EPILOGUE_TMA,
                                       1,
                                       1,
                                       shared_bytes(&shape, count_buffers(&shape, target)),
                                       schedule_of(&shape, target),
                                       store_of(&shape.gemm)};
    return hopper_cost(&shape, &schedule, target);
}

static void define(const struct problem *problem, const struct target *target,
                   const struct variant *variant, struct recipe *recipe)
{
    struct gemm g = gemm_of(problem);
    hopper_define(problem, target, variant, recipe);
    recipe_define(recipe, "STORE", store_of(&g));
}

static struct block block(const struct problem *problem, const struct target *target,
                          const struct variant *variant)
{
    struct hopper_shape shape = hopper_shape_of(problem, variant);
    return hopper_block(variant->knobs, shared_bytes(&shape, count_buffers(&shape, target)));
}

static status prepare(struct plan *plan, const struct binary *binary)
{
    const int *v = plan->variant.knobs;
    const struct target *target = &plan->context->target;
    struct hopper_shape shape = hopper_shape_of(&plan->problem, &plan->variant);
    struct state state = {.buffers = count_buffers(&shape, target)};
    int resident = 0;
    TRY(hopper_prepare(plan, binary, 1, shared_bytes(&shape, state.buffers), &state.hopper,
                       &resident));

    state.schedule = schedule_of(&shape, target);
    plan->workspace_bytes +=
        (size_t)state.schedule.pieces * (size_t)shape.team * PIECE_BYTES(v[TILE_M], v[TILE_N]);
    state.hopper.launch.blocks[0] *=
        state.schedule.pieces
            ? state.schedule.helpers + state.schedule.shared_units.value
            : (unsigned)(is_one_wave(&shape, target) ? shape.units : min64(shape.units, resident));
    state.zigzag_wave = v[ZIGZAG] ? (int)max64(1, gemm_sms(&shape.gemm, target) / shape.team) : 0;
    const struct gemm *g = &shape.gemm;
    state.d_written_once = v[EVICT_C] && 2 * g->m * g->n * g->batch > target->l2_bytes;
    struct gemm_input residual = gemm_input_of(g, INPUT_RESIDUAL);
    state.stores_by_tma = store_of(g) == STORE_TMA;
    state.stages_input =
        state.stores_by_tma &&
        (g->reads_c || (residual.per == PER_ELEMENT && residual.dtype == gemm_out_type(g)));
    if (state.stores_by_tma)
        state.d = (struct map_form){
            .sizes = {(cuuint64_t)(g->n - g->n % STORE_VECTOR), (cuuint64_t)g->m,
                      (cuuint64_t)g->batch},
            .box = {CHUNK, CHUNK},
            .type = hopper_map_type(gemm_out_type(g)),
            .element_bytes = gemm_out_bytes(g),
        };
    memcpy(plan->state, &state, sizeof state);
    return STATUS_OK;
}

/* C or the residual, which kernels_src/gemm/chunks.cuh brings in through the ring. */
static status encode_staged(const struct gemm *g, struct map_form form,
                            struct persistent_arguments *arguments)
{
    const struct gemm_output *output = &arguments->output;
    const struct gemm_matrix *staged = g->reads_c ? &output->c : &output->inputs[INPUT_RESIDUAL];
    form.sizes[0] = (cuuint64_t)g->n;
    form.sizes[2] = staged->stride ? form.sizes[2] : 1;
    arguments->staged_batch_mask = staged->stride ? ~0 : 0;
    return hopper_encode(&form, staged, &arguments->staged);
}

static status launch(const struct plan *plan, const void *untyped, CUdeviceptr workspace,
                     CUstream stream)
{
    const struct gemm_operands *operands = untyped;
    const struct gemm *g = (const void *)plan->problem.values;
    const struct state *state = (const void *)plan->state;
    struct launch kernel = state->hopper.launch;
    struct persistent_arguments arguments = {
        .loads = state->hopper.loads,
        .walk = state->hopper.walk,
        .schedule = state->schedule,
        .d_written_once = state->d_written_once,
        .buffers = state->buffers,
        .zigzag_wave = state->zigzag_wave,
    };
    gemm_fill_output(g, operands, &arguments.output);
    if (state->stages_input)
        TRY(encode_staged(g, state->d, &arguments));
    if (state->stores_by_tma)
        TRY(hopper_encode(&state->d, &arguments.output.d, &arguments.d_vectors));
    TRY(hopper_begin(plan, &state->hopper, operands, &workspace, stream, &arguments.left,
                     &arguments.right));
    arguments.schedule.workspace = state->schedule.pieces ? (void *)workspace : NULL;
    if (state->schedule.pieces && !workspace) {
        struct hopper_shape shape = hopper_shape_of(&plan->problem, &plan->variant);
        arguments.schedule = whole_schedule(&shape);
        kernel.blocks[0] = (unsigned)min64(kernel.blocks[0], shape.units * shape.team);
    }
    return launch_kernel(&kernel, &arguments, stream);
}

const struct family gemm_persistent = {
    .name = "persistent",
    .file = "gemm/persistent.cu",
    .knobs = knobs,
    .knob_count = KNOBS,
    .enumerate = enumerate,
    .objection = objection,
    .cost = cost,
    .define = define,
    .prepare = prepare,
    .launch = launch,
    .needs_workspace = hopper_needs_workspace,
    .block = block,
};
