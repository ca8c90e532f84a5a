/* The one family, which declines nothing: kernels_src/quantise/plain.cu. */
#include <assert.h>

#include "host/quantise/quantise.h"
#include "jit/launch.h"

enum { HELD, KNOBS };
enum { MOST_HELD = 4, MOST_LAUNCHES = 3 };

static const struct knob knobs[KNOBS] = {[HELD] = {"held", 1, MOST_HELD, 1}};

struct state {
    struct launch launches[MOST_LAUNCHES];
    int launch_count;
    int team_bits;
};
static_assert(sizeof(struct state) <= PLAN_STATE_SIZE, "the state fits in a plan");

static bool works_in_teams(const struct quantise *q)
{
    return quantise_computes_scales(q) && quantise_sharing(q) >= SHARE_ROW_PART;
}

static int64_t count_group_runs(const struct quantise *q)
{
    int64_t group = quantise_call_for(q).group;
    return ceil_div(group, QUANTISE_RUN) * (quantise_sharing(q) == SHARE_SQUARE ? group : 1);
}

/* The fewest threads that hold a group, or a whole block. */
static int count_team_bits(const struct quantise *q, int held)
{
    int64_t threads = min64(ceil_div(count_group_runs(q), held), QUANTISE_THREADS);
    int bits = 0;
    while (1 << bits < threads)
        bits++;
    return bits;
}

static int64_t count_run_blocks(const struct quantise *q, int held)
{
    int run = q->action == ACTION_QUANTISE ? QUANTISE_RUN
                                           : DEQUANTISE_RUN_BYTES / gemm_element_bytes(q->dtype);
    return ceil_div(q->rows * ceil_div(q->columns, run), (int64_t)held * QUANTISE_THREADS);
}

/* For one matrix. */
static int64_t count_blocks(const struct quantise *q, int held)
{
    if (q->action == ACTION_PACK)
        return ceil_div(q->rows, PACKED_LINES) * ceil_div(q->columns, PACKED_DEPTH);
    if (!works_in_teams(q))
        return count_run_blocks(q, held);
    struct extent groups = quantise_shape(q, PART_SCALES).extent;
    return ceil_div(groups.rows * groups.columns, QUANTISE_THREADS >> count_team_bits(q, held));
}

static void enumerate(struct candidates *candidates)
{
    for (int held = 1; held <= MOST_HELD; held *= 2)
        candidates_offer(candidates, &(struct variant){&quantise_plain, {held}});
}

static const char *objection(const struct problem *problem, const struct target *target,
                             const struct variant *variant)
{
    (void)target;
    struct quantise q = quantise_of(problem);
    int held = variant->knobs[HELD];
    if (held & (held - 1))
        return "held must be a power of two";
    if (q.action == ACTION_PACK && held > 1)
        return "packing holds one run";
    if (works_in_teams(&q) && quantise_fixed_group(&q) && held > count_group_runs(&q))
        return "a group has fewer runs than a thread would hold";
    return NULL;
}

/* Estimates. Holding more spreads a thread's fixed work, and lengthens a small problem. */
static double cost(const struct problem *problem, const struct target *target,
                   const struct variant *variant)
{
    const double launch_ns = 2000;
    const double ns_per_held = 150;
    const double fixed_work = 0.15;
    const double second_reading = 1.2;
    struct quantise q = quantise_of(problem);
    int held = variant->knobs[HELD];
    double bytes = quantise_operation.bytes(problem);
    if (quantise_measures_first(&q))
        bytes += (double)quantise_bytes(&q, PART_VALUES);
    if (works_in_teams(&q) && count_group_runs(&q) > (int64_t)held * QUANTISE_THREADS)
        bytes *= second_reading;
    return launch_ns * (quantise_measures_first(&q) ? MOST_LAUNCHES : 1) + ns_per_held * held +
           bytes / target->memory_bytes_per_ns * (1 + fixed_work / held);
}

static void define(const struct problem *problem, const struct target *target,
                   const struct variant *variant, struct recipe *recipe)
{
    (void)target;
    struct quantise q = quantise_of(problem);
    recipe_define(recipe, "ACTION", (int)q.action);
    recipe_define(recipe, "DTYPE", (int)q.dtype);
    recipe_define(recipe, "FORMAT", (int)q.format);
    recipe_define(recipe, "SHARING", quantise_sharing(&q));
    recipe_define(recipe, "FIXED_GROUP", quantise_fixed_group(&q));
    recipe_define(recipe, "SCALE_DTYPE", (int)q.scale_dtype);
    recipe_define(recipe, "ZERO_POINTS", (int)q.zero_points);
    recipe_define(recipe, "TENSOR_SCALE", (int)q.tensor_scale);
    recipe_define(recipe, "GIVEN", (int)q.given);
    recipe_define(recipe, "HELD", variant->knobs[HELD]);
}

static struct block block(const struct problem *problem, const struct target *target,
                          const struct variant *variant)
{
    (void)problem, (void)target, (void)variant;
    return (struct block){"convert", QUANTISE_THREADS};
}

/* `blocks` for each matrix. */
static status add_launch(const struct plan *plan, const struct binary *binary, struct block each,
                         int64_t blocks, struct state *state)
{
    int64_t batch = quantise_of(&plan->problem).batch;
    int64_t layers = ceil_div(batch, LONGEST_GRID_SIDE);
    struct launch *launch = &state->launches[state->launch_count++];
    *launch = (struct launch){
        .blocks = {(unsigned)blocks, (unsigned)ceil_div(batch, layers), (unsigned)layers},
        .threads = (unsigned)each.threads,
        .dependent = plan->context->target.capability >= FIRST_WITH_DEPENDENT_LAUNCH,
    };
    return context_function(plan->context, binary, each.kernel, &launch->function);
}

static status prepare(struct plan *plan, const struct binary *binary)
{
    /* Each of these ends with an atomic on one address. */
    enum { MEASURING_BLOCKS_PER_SM = 16 };
    const struct target *target = &plan->context->target;
    struct quantise q = quantise_of(&plan->problem);
    int held = plan->variant.knobs[HELD];
    struct state state = {.team_bits = count_team_bits(&q, held)};
    if (quantise_measures_first(&q)) {
        int64_t most = ceil_div((int64_t)MEASURING_BLOCKS_PER_SM * target->sm_count, q.batch);
        TRY(add_launch(plan, binary, (struct block){"reset", 1}, 1, &state));
        TRY(add_launch(plan, binary, (struct block){"measure", QUANTISE_THREADS},
                       min64(count_run_blocks(&q, held), most), &state));
    }
    TRY(add_launch(plan, binary, block(&plan->problem, target, &plan->variant),
                   count_blocks(&q, held), &state));
    memcpy(plan->state, &state, sizeof state);
    return STATUS_OK;
}

static status launch(const struct plan *plan, const void *operands, CUdeviceptr workspace,
                     CUstream stream)
{
    (void)workspace;
    struct state state;
    memcpy(&state, plan->state, sizeof state);
    const struct quantise_arguments arguments = {*(const struct quantise_call *)operands,
                                                 state.team_bits};
    for (int i = 0; i < state.launch_count; i++)
        TRY(launch_kernel(&state.launches[i], &arguments, stream));
    return STATUS_OK;
}

const struct family quantise_plain = {
    .name = "plain",
    .file = "quantise/plain.cu",
    .knobs = knobs,
    .knob_count = KNOBS,
    .enumerate = enumerate,
    .objection = objection,
    .cost = cost,
    .define = define,
    .prepare = prepare,
    .launch = launch,
    .block = block,
};
