/* The family for products with many tiles: kernels_src/gemm/persistent.cu. */
#include <assert.h>

#include "host/gemm/hopper.h"
#include "jit/numbers.h"

enum {
    ZIGZAG = HOPPER_KNOBS, /* k runs backwards in every other wave */
    EVEN_WAVES,            /* use only as many SMs as the same number of waves needs */
    KNOBS
};

static const struct knob knobs[KNOBS] = {
    HOPPER_KNOB_ROWS,
    [ZIGZAG] = {"zigzag", 0, 1, 0, 2, {0, 1}},
    [EVEN_WAVES] = {"even_waves", 0, 1, 0, 2, {0, 1}},
};

struct state {
    struct hopper_plan hopper;
    struct map_form c;
    int buffers, zigzag_wave;
};
static_assert(sizeof(struct state) <= PLAN_STATE_SIZE, "the state fits in a plan");

static int buffer_bytes(const int *v)
{
    return HOPPER_CONSUMERS(v[TILE_M]) * CHUNK_BYTES;
}

static int shared_bytes(const struct hopper_shape *shape, int buffers)
{
    return HOPPER_BARRIER_BYTES + shape->knobs[STAGES] * shape->stage_bytes +
           buffers * buffer_bytes(shape->knobs);
}

static bool is_one_wave(const struct hopper_shape *shape, const struct target *target)
{
    return shape->units * shape->team <= target->sm_count;
}

/* A block's last tile needs no buffer, but in a smaller context a block may get more tiles. */
static int count_buffers(const struct hopper_shape *shape, const struct target *target)
{
    return !is_one_wave(shape, target) && shared_bytes(shape, 2) <= target->shared_bytes ? 2 : 1;
}

static const char *objection(const struct problem *problem, const struct target *target,
                             const struct variant *variant)
{
    const int *v = variant->knobs;
    const char *shared_objection = hopper_objection(problem, target, variant);
    if (shared_objection)
        return shared_objection;
    struct hopper_shape shape = hopper_shape_of(problem, variant);
    if (shape.gemm.align_c < 16)
        return "the rows of C must be aligned to 16 bytes";
    if (v[TILE_N] < CHUNK)
        return "tile_n is at least 64";
    if (shared_bytes(&shape, 1) > target->shared_bytes)
        return "the stages do not fit in shared memory";
    if (v[STAGES] * shape.stage_bytes < HOPPER_CHUNKS(v[TILE_M], v[TILE_N]) * CHUNK_BYTES)
        return "the stages cannot hold a tile of C";
    return NULL;
}

static void offer(struct candidates *candidates, struct variant variant)
{
    enum { FEWEST_STAGES = 3, LARGE_TILE = 128 * 128 };
    const struct target *target = candidates->target;
    int *v = variant.knobs;
    struct hopper_shape shape = hopper_shape_of(candidates->problem, &variant);
    int64_t blocks = shape.units * shape.team;
    int area = v[TILE_M] * v[TILE_N];
    /* Small tiles are for filling the SMs once or twice, or for a side that is no wider. */
    bool has_room_to_grow = shape.left.units > 1 && shape.right.units > 1;
    if (area < LARGE_TILE && blocks > 2 * target->sm_count && has_room_to_grow)
        return;
    if ((area > 2 * CHUNK * CHUNK && 2 * blocks < target->sm_count) ||
        (shape.left.extent <= CHUNK / 2 && shape.right.extent > CHUNK))
        return;

    v[STAGES] = hopper_stages_that_fit(&shape, target, 1, buffer_bytes(v));
    if (v[STAGES] >= FEWEST_STAGES)
        candidates_offer(candidates, &variant);
    /* With half the memory, the next kernel's block can wait on the same SM. */
    v[STAGES] = hopper_stages_that_fit(&shape, target, 2, buffer_bytes(v));
    if (v[STAGES] >= FEWEST_STAGES && !HOPPER_TRADES_REGISTERS(v[TILE_M], v[TILE_N]))
        candidates_offer(candidates, &variant);
}

static void enumerate(const struct problem *problem, const struct target *target,
                      struct candidates *candidates)
{
    (void)problem;
    (void)target;
    hopper_enumerate(&gemm_persistent, candidates, offer);
}

static double cost(const struct problem *problem, const struct target *target,
                   const struct variant *variant)
{
    struct hopper_shape shape = hopper_shape_of(problem, variant);
    struct hopper_schedule schedule = {EPILOGUE_DEFERRED, 1, 1,
                                       shared_bytes(&shape, count_buffers(&shape, target))};
    return hopper_cost(&shape, &schedule, target);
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

    int64_t clusters = min64(shape.units, resident);
    int64_t wave = max64(1, target->sm_count / shape.team);
    if (v[EVEN_WAVES]) {
        clusters = ceil_div(shape.units, ceil_div(shape.units, clusters));
        wave = ceil_div(shape.units, ceil_div(shape.units, wave));
    }
    state.hopper.launch.blocks[0] *= (unsigned)clusters;
    /* The order of the sums follows the GPU's wave, not the context's: the bits stay the same. */
    state.zigzag_wave = v[ZIGZAG] ? (int)wave : 0;
    state.c = (struct map_form){
        .sizes = {(cuuint64_t)shape.gemm.n, (cuuint64_t)shape.gemm.m},
        .box = {CHUNK, CHUNK},
        .type = state.hopper.left.type,
    };
    memcpy(plan->state, &state, sizeof state);
    return STATUS_OK;
}

static status launch(const struct plan *plan, const void *untyped, CUstream stream)
{
    const struct gemm_operands *operands = untyped;
    struct state state;
    memcpy(&state, plan->state, sizeof state);
    struct persistent_arguments arguments = {
        .loads = state.hopper.loads,
        .walk = state.hopper.walk,
        .m = (int)state.c.sizes[1],
        .n = (int)state.c.sizes[0],
        .alpha = (float)operands->alpha,
        .beta = (float)operands->beta,
        .buffers = state.buffers,
        .zigzag_wave = state.zigzag_wave,
    };
    TRY(hopper_encode_operands(plan, &state.hopper, operands, &arguments.left, &arguments.right));
    TRY(hopper_encode(&state.c, operands->c, operands->ldc, &arguments.c));
    return launch_kernel(&state.hopper.launch, &arguments, stream);
}

const struct family gemm_persistent = {
    "persistent", "gemm/persistent.cu",    knobs,   KNOBS,  enumerate, objection,
    cost,         hopper_define_reading_c, prepare, launch,
};
