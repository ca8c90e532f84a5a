/* The cost model of the cp.async families. As in cost.c, no term knows any particular shape. */
#include <math.h>

#include "host/gemm/cost.h"
#include "host/gemm/portable.h"
#include "jit/numbers.h"

/* Fitted as in cost.c. Times are in ns, and rates in bytes per ns. */
static const struct {
    double sharpness, inner_sharpness;
    double product_cycle[3]; /* for tensor cores with fp32 sums, with f64 sums, and for simt */
    double read_cycle, copy, turned_copy, conversion;
    double lone_warp[3]; /* more time, if a scheduler has no other warp to turn to */
    double barrier;
    double sm_rate, l2_rate, memory_share, latency;
    double start, tile, per_sum, per_layer_sum, hidden_ending;
    double groups, groups_rate;
} fit = {
    .sharpness = 2.24,
    .inner_sharpness = 5.24,
    .product_cycle = {0.519, 0.51, 0.596},
    .read_cycle = 0.675,
    .copy = 0.001,
    .turned_copy = 0.0217,
    .conversion = 0.0325,
    .lone_warp = {0.529, 0.412, 0.482},
    .barrier = 2.3,
    .sm_rate = 297,
    .l2_rate = 26900,
    .memory_share = 0.91,
    .latency = 544,
    .start = 1770,
    .tile = 830,
    .per_sum = 0.0393,
    .per_layer_sum = 0.0424,
    .hidden_ending = 1.12,
    .groups = 1310,
    .groups_rate = 1500,
};

/* Of one block in one step, on an SM that runs `together` blocks. */
static double step_ns(const struct portable_shape *shape, double together)
{
    const int *v = shape->knobs;
    const struct gemm *g = &shape->gemm;
    const struct warp_math *math = &shape->math;
    int unit = math->slice_k == 1 ? 2 : math->sum_registers - 1;
    double plane_k = (double)v[P_WARPS_M] * v[P_WARPS_N] * v[P_TILE_K];
    double turned =
        unit == 2 ? v[P_TILE_M] * !gemm_a_across(g) + v[P_TILE_N] * !gemm_b_across(g) : 0;
    double times[] = {
        fit.product_cycle[unit] * v[P_TILE_M] * v[P_TILE_N] * v[P_TILE_K] /
            math->products_per_cycle,
        fit.read_cycle * plane_k *
                (shape->warp_m * math->read_cycles[0] + shape->warp_n * math->read_cycles[1]) +
            fit.copy * shape->stage_bytes + fit.turned_copy * turned * v[P_TILE_K] * sizeof(float),
        fit.conversion * plane_k *
            (shape->warp_m * math->conversions[0] + shape->warp_n * math->conversions[1]),
    };
    double warps = together * shape->warps / SCHEDULERS; /* of each scheduler */
    return cost_slowest(times, COUNT_OF(times), fit.inner_sharpness) *
               (1 + fit.lone_warp[unit] / fmax(1, warps * warps)) / fmin(1, warps) +
           fit.barrier / together;
}

double portable_cost(const struct problem *problem, const struct target *target,
                     const struct variant *variant)
{
    const int *v = variant->knobs;
    struct portable_shape shape = portable_shape_of(problem, target, variant);
    const struct gemm *g = &shape.gemm;
    double blocks = (double)shape.tiles * v[P_GROUPS];
    double steps = (double)ceil_div(shape.steps, v[P_GROUPS]);
    double per_sm = ceil(blocks / gemm_sms(g, target));
    double together = gemm_is_limited(g, target) ? 1 : fmin(per_sm, shape.resident);
    double waves = ceil(per_sm / together);
    double rows = (double)min64(v[P_TILE_M], portable_rows(g));
    double columns = (double)min64(v[P_TILE_N], g->n);
    double a_bytes = gemm_element_bytes(g->dtype);
    double b_bytes = gemm_is_packed(g)
                         ? (double)gemm_packed_block_bytes(g) / (PACKED_LINES * PACKED_DEPTH)
                         : a_bytes;
    double block_bytes = (rows * a_bytes + columns * b_bytes) * steps * v[P_TILE_K];
    double times[] = {
        per_sm * steps * step_ns(&shape, together),
        waves * (steps - 1) * fit.latency / (v[P_STAGES] - 1),
        per_sm * block_bytes / fit.sm_rate,
        blocks * block_bytes / fit.l2_rate,
        cost_memory_ns(g, target) / fit.memory_share,
    };
    double sums = rows * v[P_TILE_N] * gemm_real_bytes(g) / sizeof(float);
    double ending = together * sums * (fit.per_sum + fit.per_layer_sum * v[P_WARPS_K]) + fit.tile;
    /* Blocks that share an SM hide some of each other's start and ending. */
    double ns = repack_cost(&shape.a, &shape.b, target) + fit.start +
                cost_slowest(times, COUNT_OF(times), fit.sharpness) +
                ending * (1 + (waves - 1) * (together > 1 ? fit.hidden_ending / together : 1));
    if (v[P_GROUPS] > 1)
        ns += fit.groups +
              (double)(g->batch * g->m * g->n) * v[P_GROUPS] * gemm_real_bytes(g) / fit.groups_rate;
    return ns;
}
