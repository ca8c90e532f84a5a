/* A main loop runs at the pace of the slowest unit that it loads, and its start and its end come on
 * top. No term knows any particular shape. */
#include "host/gemm/cost.h"

#include <math.h>

#include "host/gemm/hopper.h"
#include "jit/numbers.h"

/* Fitted by least squares to the logarithms of the times in exhaustive races on an H100, with
 * most weight on each race's leaders. Times are in ns, and rates in bytes per ns. */
static const struct {
    double sharpness; /* of the maximum over units: they overlap, but not perfectly */
    double tensor_sharpness, settling_steps; /* the overlap with them gets better in a long loop */
    double tensor_cycle, step, box;
    double shallow_ring; /* the share of time that the tensor cores wait, with three stages */
    double sm_rate, l2_rate, memory_share, latency;
    double misalignment; /* times the traffic, for rows that straddle cache lines */
    double multicast;    /* more latency for each doubling of the blocks that must keep in step */

    double start, cluster, wave, sharing_an_sm;
    double tile_switch, tile_switch_per_sum, unheld_per_sum, pingpong_per_sum;
    double last_tile[3], last_tile_per_sum[3]; /* by epilogue */
    double split[3], split_per_sum[3];         /* likewise */
    double groups, groups_rate;
    double pieces, piece_per_sum, helper_step; /* the last as a share of an owner's step */
    double swap;                               /* for each sum, where C is stored by threads */

    double held, held_alone; /* more time for products whose left operand is in registers */
    double decoding,
        decoding_alone; /* cycles for a slice of packed weights: an SM's, and one consumer's */
    double promoting,
        promoting_alone; /* a share more time, and one consumer's cycles for a slice */
    double line_scales;  /* a share more, if each column of the product has a scale in each step */
    double stored_per_sum[3]; /* by the persistent family's threads, for each way of storing */
    double fused_per_sum;     /* for each operation of an epilogue */
    double repack, repack_share;

    double gemv_start, gemv_latency, gemv_memory_share, gemv_narrow, gemv_sm_rate;
    double gemv_load, gemv_product, gemv_sum, gemv_wave, gemv_groups, gemv_groups_rate;

    double tiny_start, tiny_round, tiny_sm_rate, tiny_l2_rate, tiny_memory_share;
    double tiny_split, tiny_per_sum, tiny_block, tiny_wave;
} fit = {
    .sharpness = 3.39,
    .tensor_sharpness = 3.73,
    .settling_steps = 222,
    .tensor_cycle = 0.696,
    .step = 79.4,
    .box = 14.6,
    .shallow_ring = 0.0217,
    .sm_rate = 198,
    .l2_rate = 7470,
    .memory_share = 0.96,
    .latency = 722,
    .misalignment = 1.46,
    .multicast = 0.0263,
    .decoding = 28,
    .decoding_alone = 50,
    .promoting = 0.09,
    .promoting_alone = 50,
    .line_scales = 0.15,
    .start = 1990,
    .cluster = 40.1,
    .wave = 1560,
    .sharing_an_sm = 129,
    .tile_switch = 122,
    .tile_switch_per_sum = 0.0109,
    .unheld_per_sum = 0.083,
    .pingpong_per_sum = 0.0568,
    .last_tile = {390, 160, 155},
    .last_tile_per_sum = {0.0244, 0.15, 0.059},
    .split = {0, 423, 100},
    .split_per_sum = {0, 0.06, 0.147},
    .groups = 1020,
    .groups_rate = 3330,
    .pieces = 1150,
    .piece_per_sum = 0.0431,
    .helper_step = 0.0101,
    .swap = 0.00143,
    .held = 0.05,
    .held_alone = 0.4,
    .stored_per_sum = {0, 0.05, 0.08},
    .fused_per_sum = 0.005,
    .repack = 2000,
    .repack_share = 0.85,
    .gemv_start = 2000,
    .gemv_latency = 666,
    .gemv_memory_share = 0.879,
    .gemv_narrow = 10.5,
    .gemv_sm_rate = 74.7,
    .gemv_load = 12.2,
    .gemv_product = 3.56,
    .gemv_sum = 12.2,
    .gemv_wave = 99.8,
    .gemv_groups = 1050,
    .gemv_groups_rate = 711,
    .tiny_start = 1960,
    .tiny_round = 351,
    .tiny_sm_rate = 91.4,
    .tiny_l2_rate = 15000,
    .tiny_memory_share = 0.824,
    .tiny_split = 92.7,
    .tiny_per_sum = 0.0186,
    .tiny_block = 1.29,
    .tiny_wave = 491,
};

double cost_slowest(const double *times, int count, double sharpness)
{
    double longest = 0;
    double sum = 0;
    for (int i = 0; i < count; i++)
        longest = fmax(longest, times[i]);
    for (int i = 0; i < count; i++)
        sum += pow(times[i] / longest, sharpness);
    return longest * pow(sum, 1 / sharpness);
}

double cost_memory_ns(const struct gemm *g, const struct target *target)
{
    return gemm_bytes(g) / target->memory_bytes_per_ns;
}

/* How the blocks fall on the SMs. */
struct occupation {
    double blocks;
    double per_sm; /* tiles, or parts of tiles, on the busiest */
    double waves;  /* of those that are resident together */
    double steps;  /* of each */
    int cluster;
};

static struct occupation occupation_of(const struct hopper_shape *shape,
                                       const struct hopper_schedule *schedule,
                                       const struct target *target)
{
    int parts = schedule->split * schedule->groups;
    struct occupation o = {
        .blocks = (double)shape->units * shape->team * parts,
        .steps = (double)ceil_div(shape->steps, parts),
        .cluster = shape->team * schedule->split,
    };
    int fitting = launch_blocks_by_shared(target, schedule->shared_bytes);
    double resident =
        hopper_trades_registers(shape->knobs) ? 1 : (double)min64(fitting, MOST_RESIDENT);
    double sms = (double)hopper_usable_sms(&shape->gemm, target, o.cluster);
    o.per_sm = ceil(o.blocks / sms);
    o.waves = ceil(o.per_sm / resident);
    if (schedule->stream.pieces) {
        double saved = 1 - schedule->stream.owner_steps / o.steps;
        o.waves = o.per_sm -= saved * (1 - fit.helper_step);
    }
    return o;
}

static double scaling_share(const struct hopper_shape *shape)
{
    enum { FRAGMENT_COLUMNS = 8 };
    const int *v = shape->knobs;
    int grain = SCALE_GRAIN(v[TILE_N], shape->gemm.scales[!v[SWAP]]);
    return gemm_has_block_scales(&shape->gemm)
               ? fit.line_scales * FRAGMENT_COLUMNS / fmax(grain, FRAGMENT_COLUMNS)
               : 0;
}

/* A wgmma is bound by its multiply-adds or, if narrow, by reading its operands. */
static double tensor_step_ns(const struct hopper_shape *shape)
{
    const int *v = shape->knobs;
    double cycles = fmax(v[TILE_N] / 2.0, 16 + v[TILE_N] / 4.0);
    if (shape->left.packed_rows)
        cycles = hypot(v[TILE_N] / 2.0, fit.decoding);
    if (hopper_promotes(&shape->gemm))
        cycles *= 1 + fit.promoting / (v[TILE_N] / 128.0) + scaling_share(shape);
    double ns = fit.tensor_cycle * cycles * (v[TILE_M] / 64.0) * 4 * v[TILE_K] / shape->slab_width;
    /* With one consumer, nothing hides the left operand's way through the registers. */
    double held = 1 + fit.held / (v[TILE_N] / 128.0) + (v[TILE_M] == 64 ? fit.held_alone : 0);
    if (shape->gemm.dtype == GEMM_TF32X3)
        return 3 * ns * held;
    return shape->gemm.dtype == GEMM_TF32 && shape->left.across ? ns * held : ns;
}

/* Where a consumer itself works between its products, it cannot keep the tensor cores busy alone.
 */
static double consumer_step_ns(const struct hopper_shape *shape)
{
    const int *v = shape->knobs;
    int strips = HOPPER_SUMS(v[TILE_M], 2, v[PINGPONG]);
    double products = 4.0 * strips * v[TILE_K] / shape->slab_width;
    if (shape->left.packed_rows)
        return products * fit.tensor_cycle * fit.decoding_alone;
    return hopper_promotes(&shape->gemm)
               ? products * fit.tensor_cycle * (fit.promoting_alone + 0.75 * v[TILE_N])
               : 0;
}

static double weighted_bytes(const struct hopper_side *side)
{
    bool straddles = side->alignment < SLAB_ROW_BYTES ||
                     (side->across && side->tile * side->repack.element_bytes % SLAB_ROW_BYTES);
    return side->landing_bytes * (straddles ? fit.misalignment : 1);
}

/* What a block fetches from the L2 in a step. Padding beyond the matrix costs the L2 nothing. */
static double fetched_bytes(const struct hopper_side *side, int sharers)
{
    double covered = (double)side->units * side->cluster * side->tile;
    double inside = side->units * side->cluster > 1 ? (double)side->extent / covered : 1;
    return weighted_bytes(side) * inside / sharers;
}

static double main_loop_ns(const struct hopper_shape *shape, const struct occupation *o,
                           const struct target *target)
{
    const int *v = shape->knobs;
    const struct hopper_side *left = &shape->left;
    const struct hopper_side *right = &shape->right;
    int boxes = left->boxes + right->boxes;
    double latency = fit.latency * (1 + fit.multicast * log2(shape->team));
    double in_flight = v[STAGES] >= o->steps && o->waves <= 1 ? HUGE_VAL : v[STAGES] - 1;
    double times[] = {
        o->per_sm * o->steps * (left->landing_bytes + right->landing_bytes) / fit.sm_rate,
        o->waves * o->steps * (fit.step + fit.box * boxes),
        o->waves * o->steps * latency / in_flight,
        o->waves * o->steps * consumer_step_ns(shape),
        o->blocks * o->steps *
            (fetched_bytes(left, v[CLUSTER_N]) + fetched_bytes(right, v[CLUSTER_M])) / fit.l2_rate,
        cost_memory_ns(&shape->gemm, target) / fit.memory_share,
    };
    double spare_stages = fmax(1, in_flight - 1);
    double both[] = {
        o->per_sm * o->steps * tensor_step_ns(shape) *
            (1 + fit.shallow_ring / (spare_stages * spare_stages)),
        cost_slowest(times, COUNT_OF(times), fit.sharpness),
    };
    return cost_slowest(both, COUNT_OF(both),
                        fit.tensor_sharpness *
                            (1 + log1p(o->per_sm * o->steps / fit.settling_steps)));
}

/* What a tile's ending takes beyond a plain one. */
static double extra_ending_ns(const struct hopper_shape *shape,
                              const struct hopper_schedule *schedule)
{
    static const int activation_operations[] = {0, 1, 24, 16, 16};
    const struct gemm *g = &shape->gemm;
    int operations = activation_operations[g->activation] + (g->epilogue ? 4 : 0);
    for (int i = 0; i < EPILOGUE_INPUTS; i++)
        operations += g->inputs[i] ? 2 : 0;
    return (double)shape->knobs[TILE_M] * shape->knobs[TILE_N] *
           (fit.stored_per_sum[schedule->store] + fit.fused_per_sum * operations);
}

/* From one tile to the next on the same SM. */
static double between_tiles_ns(const struct hopper_shape *shape,
                               const struct hopper_schedule *schedule, const struct occupation *o)
{
    const int *v = shape->knobs;
    double sums = (double)v[TILE_M] * v[TILE_N];
    if (schedule->epilogue != EPILOGUE_TMA)
        return (o->waves - 1) * (fit.wave + sums * fit.last_tile_per_sum[schedule->epilogue]) +
               (o->per_sm - o->waves) * fit.sharing_an_sm;
    double switches = ceil(o->per_sm) - 1;
    /* Past this size, registers cannot hold a rounded tile beside the next one's sums. */
    enum { LARGEST_HELD_TILE = 128 * 256 };
    if (!v[PINGPONG])
        return switches * (fit.tile_switch + extra_ending_ns(shape, schedule) +
                           sums * fit.tile_switch_per_sum +
                           fmax(0, sums - LARGEST_HELD_TILE) * fit.unheld_per_sum);
    /* A tile's stores hide behind the next one's products, if those take as long. */
    return switches *
           fmax(0, sums * fit.pingpong_per_sum + 2 * extra_ending_ns(shape, schedule) -
                       o->steps * tensor_step_ns(shape)) /
           2;
}

static double ending_ns(const struct hopper_shape *shape, const struct hopper_schedule *schedule)
{
    const int *v = shape->knobs;
    int epilogue = schedule->epilogue;
    double sums = (double)v[TILE_M] * v[TILE_N];
    double ns = fit.last_tile[epilogue] + sums * fit.last_tile_per_sum[epilogue] / schedule->split;
    ns += extra_ending_ns(shape, schedule) / schedule->split;
    if (v[SWAP] && epilogue != EPILOGUE_TMA)
        ns += sums * fit.swap;
    if (schedule->split > 1)
        ns += fit.split[epilogue] + sums * fit.split_per_sum[epilogue];
    if (schedule->groups > 1)
        ns += fit.groups + (double)(shape->gemm.batch * shape->gemm.m * shape->gemm.n) *
                               schedule->groups * sizeof(float) / fit.groups_rate;
    if (schedule->stream.pieces)
        ns += fit.pieces + sums * fit.piece_per_sum * schedule->stream.pieces /
                               schedule->stream.shared_units.value;
    return ns;
}

double repack_cost(const struct repack *left, const struct repack *right,
                   const struct target *target)
{
    double written = repack_bytes(left) + repack_bytes(right);
    return written > 0 ? fit.repack + 2 * written / target->memory_bytes_per_ns / fit.repack_share
                       : 0;
}

double hopper_cost(const struct hopper_shape *shape, const struct hopper_schedule *schedule,
                   const struct target *target)
{
    struct occupation o = occupation_of(shape, schedule, target);
    return repack_cost(&shape->left.repack, &shape->right.repack, target) + fit.start +
           fit.cluster * log2(o.cluster) + main_loop_ns(shape, &o, target) +
           between_tiles_ns(shape, schedule, &o) + ending_ns(shape, schedule);
}

double tiny_cost(const struct gemm *gemm, const struct tiny_load *load, const struct target *target)
{
    double per_sm = (double)ceil_div(load->blocks, hopper_usable_sms(gemm, target, load->split));
    double resident = (double)max64(1, REGISTERS_PER_SM / (load->registers * load->warps * 32));
    double times[] = {
        per_sm * load->block_bytes / fit.tiny_sm_rate,
        (double)load->blocks * load->block_bytes / fit.tiny_l2_rate,
        cost_memory_ns(gemm, target) / fit.tiny_memory_share,
    };
    return fit.tiny_start + cost_slowest(times, COUNT_OF(times), fit.sharpness) +
           fit.tiny_round * load->rounds + fit.tiny_wave * (ceil(per_sm / resident) - 1) +
           (load->split > 1 ? fit.tiny_split : 0) +
           per_sm * load->warps * (fit.tiny_block + fit.tiny_per_sum * load->tile_area);
}

double gemv_cost(const struct gemm *gemm, const struct gemv_load *load, const struct target *target)
{
    enum { THREADS = 256, MOST_BLOCKS = 8 };
    double per_sm = ceil(load->blocks / gemm_sms(gemm, target));
    double resident =
        gemm_is_limited(gemm, target)
            ? 1
            : (double)min64(MOST_BLOCKS, REGISTERS_PER_SM / (load->registers * THREADS));
    double waves = ceil(per_sm / resident);
    double times[] = {
        cost_memory_ns(gemm, target) / fit.gemv_memory_share *
            (1 + fit.gemv_narrow / load->row_bytes),
        waves * load->steps * fit.gemv_latency,
        per_sm * load->steps * load->rows * load->row_bytes / fit.gemv_sm_rate,
        per_sm * (load->steps * (fit.gemv_load * load->loads + fit.gemv_product * load->products) +
                  fit.gemv_sum * load->sums),
    };
    double partials =
        (double)(gemm->batch * gemm->m * gemm->n) * load->groups * gemm_real_bytes(gemm);
    return fit.gemv_start + cost_slowest(times, COUNT_OF(times), fit.sharpness) +
           fit.gemv_wave * waves +
           (load->groups > 1 ? fit.gemv_groups + partials / fit.gemv_groups_rate : 0);
}
