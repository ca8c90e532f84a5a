/* The family that declines nothing, unless another must serve the reproducible mode:
 * kernels_src/gemm/plain.cu. */
#include <assert.h>
#include <math.h>

#include "host/gemm/cost.h"
#include "host/gemm/portable.h"
#include "jit/numbers.h"
#include "kernels_src/gemm/plain.h"

enum { TILE_M, TILE_N, KNOBS };

static const struct knob knobs[KNOBS] = {
    [TILE_M] = {.name = "tile_m", .lowest = PLAIN_SIDE, .highest = 128, .fallback = 64},
    [TILE_N] = {.name = "tile_n", .lowest = PLAIN_SIDE, .highest = 128, .fallback = 64},
};

static_assert(sizeof(struct launch) <= PLAN_STATE_SIZE, "the state fits in a plan");

static void enumerate(struct candidates *candidates)
{
    static const int tiles[][2] = {{16, 16}, {32, 32}, {16, 64}, {64, 16}, {64, 64}, {128, 64}};
    for (int i = 0; i < COUNT_OF(tiles); i++)
        candidates_offer(candidates, &(struct variant){&gemm_plain, {tiles[i][0], tiles[i][1]}});
}

/* For a grouped product, the most that any counts of rows give. */
static int64_t count_tiles(const struct gemm *g, const int *v)
{
    int64_t down = g->grouped ? (g->m + min64(g->batch, g->m) * (v[TILE_M] - 1)) / v[TILE_M]
                              : g->batch * ceil_div(g->m, v[TILE_M]);
    return down * ceil_div(g->n, v[TILE_N]);
}

static const char *objection(const struct problem *problem, const struct target *target,
                             const struct variant *variant)
{
    const int *v = variant->knobs;
    struct gemm g = gemm_of(problem);
    if (g.reproducible && !portable_problem_objection(&g, target))
        return IN_ORDER_ONLY;
    if ((v[TILE_M] & (v[TILE_M] - 1)) != 0 || (v[TILE_N] & (v[TILE_N] - 1)) != 0)
        return "a tile's sides are powers of two";
    if (v[TILE_M] * v[TILE_N] > (g.dtype == GEMM_F64 ? 64 : 128) * 64)
        return "the tile's sums do not fit in the registers";
    if (g.grouped && (g.n > LARGEST_SIZE || count_tiles(&g, v) > INT32_MAX))
        return "a grouped product's columns and tiles are counted in 31 bits";
    return NULL;
}

/* An SM's time for one of k is its multiply-adds and its loads, but no less than a load's latency
 * spread over a step. */
static double cost(const struct problem *problem, const struct target *target,
                   const struct variant *variant)
{
    const double launch_ns = 3000;
    const double latency_ns_per_k = 45;
    const double ns_per_cycle = 0.9;
    const double memory_share = 0.6;
    const double ns_per_load = 0.12;
    const int *v = variant->knobs;
    struct gemm g = gemm_of(problem);
    double tiles_per_sm = (double)ceil_div(count_tiles(&g, v), gemm_sms(&g, target));
    struct sm_rates rates = sm_rates_of(target);
    double cycles =
        v[TILE_M] * v[TILE_N] / (g.dtype == GEMM_F64 ? fmin(rates.f64, rates.f32 / 4) : rates.f32);
    double tile_ns = ns_per_cycle * cycles + ns_per_load * (v[TILE_M] + v[TILE_N]);
    return launch_ns + cost_memory_ns(&g, target) / memory_share +
           (double)(g.k + PLAIN_SIDE) * fmax(latency_ns_per_k, tiles_per_sm * tile_ns);
}

static void define(const struct problem *problem, const struct target *target,
                   const struct variant *variant, struct recipe *recipe)
{
    (void)target;
    struct gemm g = gemm_of(problem);
    /* Problems that differ only in these share a kernel. */
    g.dtype = gemm_storage(g.dtype);
    g.fast_sums = g.pack_group = 0;
    gemm_define_epilogue(&g, recipe);
    recipe_define(recipe, "TILE_M", variant->knobs[TILE_M]);
    recipe_define(recipe, "TILE_N", variant->knobs[TILE_N]);
    recipe_define(recipe, "A_ACROSS", gemm_a_across(&g));
    recipe_define(recipe, "B_ACROSS", gemm_b_across(&g));
}

static struct block block(const struct problem *problem, const struct target *target,
                          const struct variant *variant)
{
    (void)problem, (void)target, (void)variant;
    return (struct block){GEMM_KERNEL, PLAIN_THREADS, 0};
}

static status prepare(struct plan *plan, const struct binary *binary)
{
    struct gemm g = gemm_of(&plan->problem);
    struct launch launch = {
        .blocks = {gemm_blocks_for(&g, &plan->context->target,
                                   count_tiles(&g, plan->variant.knobs)),
                   1, 1},
        .threads = PLAIN_THREADS,
    };
    TRY(context_function(plan->context, binary, GEMM_KERNEL, &launch.function));
    memcpy(plan->state, &launch, sizeof launch);
    return STATUS_OK;
}

static status launch(const struct plan *plan, const void *untyped, CUdeviceptr workspace,
                     CUstream stream)
{
    (void)workspace;
    const struct gemm_operands *operands = untyped;
    struct gemm g = gemm_of(&plan->problem);
    struct launch launch;
    memcpy(&launch, plan->state, sizeof launch);
    struct plain_arguments arguments = {
        gemm_matrix_a(operands), gemm_matrix_b(operands),      g.k, g.batch,
        gemm_packed_group(&g),   gemm_output_of(&g, operands),
    };
    return launch_kernel(&launch, &arguments, stream);
}

const struct family gemm_plain = {
    .name = "plain",
    .file = "gemm/plain.cu",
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
