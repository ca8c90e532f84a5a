#include "stream_k.h"

#include <math.h>

#include "draw.h"
#include "host/gemm/hopper.h"
#include "jit/numbers.h"

/* Clusters along the left and the right operand. */
struct units {
    int64_t left, right;
};

static int64_t wave_of(const struct variant *variant, const struct target *target)
{
    return target->sm_count / (variant->knobs[CLUSTER_M] * variant->knobs[CLUSTER_N]);
}

static int *knob_named(struct variant *variant, const char *name)
{
    return &variant->knobs[family_knob(variant->family, name)];
}

/* Enough for each piece to have one, beside those that a helper spends on handing it over. */
static int64_t fewest_steps(struct variant variant, const struct target *target, struct units units)
{
    int64_t wave = wave_of(&variant, target);
    int64_t shared = units.left * units.right % wave;
    int handover_steps = variant.knobs[PINGPONG] ? 1 : 4;
    return (1 + handover_steps) * ceil_div(shared, wave - shared) +
           *knob_named(&variant, "pieces") + *knob_named(&variant, "lead");
}

/* Gives the call that many units and steps. With `random`, the last of each is mostly ragged. */
static void set_sizes(struct forced_case *forced, struct units units, int64_t steps,
                      struct random *random)
{
    const int *v = forced->variant.knobs;
    struct call *call = &forced->call;
    bool left_is_n = (v[SWAP] != 0) != call->column_major;
    int64_t *sizes[] = {left_is_n ? &call->n : &call->m, left_is_n ? &call->m : &call->n, &call->k};
    const int64_t counts[] = {units.left, units.right, steps};
    const int lengths[] = {v[TILE_M] * v[CLUSTER_M], v[TILE_N] * v[CLUSTER_N], v[TILE_K]};
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        int64_t missing = 24; /* which keeps packed rows aligned */
        if (random)
            missing = random_one_in(random, 4) ? 0 : random_between(random, 1, lengths[i] - 1);
        *sizes[i] = counts[i] * lengths[i] - missing;
    }
    int64_t *paired = call->column_major ? &call->m : &call->n;
    if (call->gated)
        *paired = round_up(*paired, 2);
}

static struct units squarest(int64_t count)
{
    int64_t left = (int64_t)sqrt((double)count);
    while (count % left != 0)
        left--;
    return (struct units){left, count / left};
}

struct forced_case stream_k_case(enum stream_k_kind kind, const struct target *target)
{
    enum { SPARE_STEPS = 24 };
    static const char *const variants[STREAM_K_KINDS] = {
        [STREAM_K_FEW_TILES] = "persistent:pieces=7",
        [STREAM_K_SECOND_WAVE] = "persistent:pieces=3,cluster_m=2,zigzag=1",
        [STREAM_K_NEARLY_FULL] = "persistent:pieces=1,swap=1,stages=3",
        [STREAM_K_ONE_HELPER] = "persistent:pieces=1,tile_m=64,tile_n=64,cluster_n=2",
        [STREAM_K_PING_PONG] = "persistent:pieces=2,pingpong=1",
    };
    struct forced_case forced = {call_linear(0, 0, 0), variant_from(variants[kind], target)};
    int64_t wave = wave_of(&forced.variant, target);
    const int64_t counts[STREAM_K_KINDS] = {
        [STREAM_K_FEW_TILES] = 6,
        [STREAM_K_SECOND_WAVE] = wave * 4 / 3,
        [STREAM_K_NEARLY_FULL] = wave * 5 / 6,
        [STREAM_K_ONE_HELPER] = wave - 1,
        [STREAM_K_PING_PONG] = wave * 11 / 6,
    };
    struct units units = squarest(counts[kind]);
    set_sizes(&forced, units, fewest_steps(forced.variant, target, units) + SPARE_STEPS, NULL);
    return forced;
}

/* A range of units, in sixteenths of a wave, and one of the knob `pieces`. */
struct last_wave {
    int above, up_to;
    int fewest_pieces, most_pieces;
};

static const struct last_wave last_waves[] = {
    {0, 2, 4, 7},   /* many pieces to a tile */
    {4, 11, 1, 3},  /* about as many helpers as owners */
    {12, 15, 1, 7}, /* many pieces to a helper */
    {16, 18, 1, 3}, /* after a whole wave, and some helpers get no piece */
    {32, 46, 1, 7}, /* after two */
};

static struct units draw_units(struct random *random, const struct last_wave *last, int64_t wave)
{
    int64_t lowest = last->above * wave / 16 + 1;
    int64_t highest = max64(last->up_to * wave / 16, lowest + 1);
    int64_t longest = (int64_t)(2 * sqrt((double)highest));
    for (;;) {
        struct units units = {random_between(random, 1, longest), 0};
        units.right = random_between(random, 1, longest);
        int64_t count = units.left * units.right;
        if (count >= lowest && count <= highest && count % wave != 0)
            return units;
    }
}

/* All that is compiled in: the tile, swap, the type, the transposes, and the epilogue. */
static struct forced_case draw_recipe(struct random *random, int index, int tile_index,
                                      const struct target *target)
{
    /* The last is a type other than those of 16 bits. */
    static const int tiles[STREAM_K_RECIPES][5] = {
        {128, 256, 64},
        {64, 64, 128},
        {256, 128, 64},
        {128, 208, 64},
        {192, 192, 64},
        {128, 128, 64},
        {64, 256, 64},
        {256, 176, 64},
        {128, 64, 128},
        {128, 320, 64},
        {64, 136, 64},
        {192, 96, 64},
        /* Ping-pong: four in a row meet each beta and swap. */
        {128, 128, 64, 1},
        {64, 256, 64, 1},
        {128, 192, 64, 1},
        {192, 112, 64, 1},
        {128, 256, 32, 0, JIT_TF32},
        {128, 128, 32, 1, JIT_TF32},
        {128, 128, 32, 0, DTYPE_TF32X3},
        {64, 104, 32, 0, DTYPE_TF32X3},
    };
    const int *tile = tiles[tile_index % STREAM_K_RECIPES];
    struct stratum stratum = {.dtype = random_one_in(random, 2) ? JIT_F16 : JIT_BF16};
    if (tile[4])
        stratum.dtype = (jit_dtype)tile[4];
    stratum.fused = index % 3 == 2;
    stratum.trans_a = random_one_in(random, 2);
    stratum.trans_b = random_one_in(random, 2);
    struct forced_case model = {draw_model(random, &stratum), variant_from("persistent", target)};
    model.call.beta = index % 2;
    int *v = model.variant.knobs;
    v[SWAP] = index / 2 % 2;
    v[TILE_M] = tile[0];
    v[TILE_N] = tile[1];
    v[TILE_K] = tile[2];
    v[PINGPONG] = tile[3];
    return model;
}

static struct forced_case draw_case(struct random *random, const struct forced_case *model,
                                    const struct last_wave *last, bool aligned,
                                    const struct target *target)
{
    enum { DRAWS = 10000, MOST_SPARE_STEPS = 20 };
    const struct family *family = model->variant.family;
    for (int draws = 0; draws < DRAWS; draws++) {
        struct forced_case drawn = *model;
        for (int i = 0; i < family->knob_count; i++) {
            const struct knob *knob = &family->knobs[i];
            if (knob->polish_count > 0)
                drawn.variant.knobs[i] = knob->polish[random_bits(random) % knob->polish_count];
        }
        *knob_named(&drawn.variant, "pieces") =
            (int)random_between(random, last->fewest_pieces, last->most_pieces);
        struct units units = draw_units(random, last, wave_of(&drawn.variant, target));
        int64_t spare = random_one_in(random, 4) ? 0 : random_between(random, 1, MOST_SPARE_STEPS);
        set_sizes(&drawn, units, fewest_steps(drawn.variant, target, units) + spare, random);
        struct theme theme = {random_one_in(random, 2) ? DATA_WHOLE : DATA_NORMAL};
        drawn.call = draw_call_sized(random, &drawn.call, aligned, theme);

        struct problem problem = problem_of(&drawn.call);
        if ((drawn.call.beta == 0) == (model->call.beta == 0) &&
            (!aligned || gemm_of(&problem).align_c >= 16) &&
            !variant_objection(&drawn.variant, &problem, target))
            return drawn;
    }
    fail_msg("no call suits %s", variant_format(&model->variant).text);
    return *model;
}

struct schedule stream_k_schedule(const struct target *target, uint64_t seed, int recipes)
{
    static const int clusters[][2] = {{1, 1}, {2, 1}, {1, 2}};
    struct random random = {seed};
    int first_tile = (int)(seed % STREAM_K_RECIPES);
    struct schedule schedule = schedule_empty();
    for (int i = 0; i < recipes; i++) {
        struct forced_case model = draw_recipe(&random, i, first_tile + i, target);
        for (int j = 0; j < COUNT_OF(last_waves); j++) {
            const int *cluster = clusters[(i / 4 + j) % COUNT_OF(clusters)];
            model.variant.knobs[CLUSTER_M] = cluster[0];
            model.variant.knobs[CLUSTER_N] = cluster[1];
            struct forced_case drawn =
                draw_case(&random, &model, &last_waves[j], i % 5 != 4, target);
            schedule_add(&schedule, &drawn.call, &drawn.variant, target);
        }
    }
    return schedule;
}
