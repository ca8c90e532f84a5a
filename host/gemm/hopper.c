#include "host/gemm/hopper.h"

#include "jit/numbers.h"

enum { WIDEST_WGMMA = 256 };

/* In place: a ranking lays out thousands of variants, and reading back a struct that was just
 * written field by field stalls the processor. */
static void orient_side(struct hopper_side *side, const struct gemm *g, bool is_b, bool is_right,
                        int tile_k)
{
    side->extent = is_b ? g->n : g->m;
    side->repack = repack_of(g, is_b);
    side->alignment = is_b ? g->align_b : g->align_a;
    side->across = is_b ? gemm_b_across(g) : gemm_a_across(g);
    side->depth = tile_k;
    side->packed_rows =
        is_b && gemm_is_packed(g) ? PACKED_STEP_ROWS(tile_k, gemm_packed_block_bytes(g)) : 0;
    if (is_right && side->across && side->repack.element_bytes == 4) {
        side->repack.how |= REPACK_TURN;
        side->across = false;
    }
    if (is_right && g->dtype == GEMM_TF32X3) {
        side->repack.how |= REPACK_SPLIT;
        side->depth *= 2;
    }
    if (side->repack.how || side->alignment < TMA_ALIGNMENT) {
        side->repack.how |= REPACK_COPY;
        side->alignment = SLAB_ROW_BYTES;
    }
}

/* Returns the side's bytes in a stage. */
static int divide_side(struct hopper_side *side, int tile, int cluster, int sharers, int slab_width)
{
    int slab_rows = OPERAND_SLAB_ROWS(tile, side->depth, side->across);
    int slabs = OPERAND_SLABS(tile, side->depth, side->across, slab_width);
    int boxes = SLAB_BOXES(slab_rows);
    int64_t box_rows = slab_rows / boxes;
    /* Rows beyond the matrix cost TMA time, and what stands in their place is never stored. */
    if (!side->across && boxes == 1)
        box_rows = min64(box_rows, side->extent);
    if (side->packed_rows) {
        slabs = tile / PACKED_LINES;
        slab_rows = PACKED_SLAB_ROWS(side->packed_rows);
        box_rows = side->packed_rows;
    }
    side->boxes = slabs;
    side->tile = tile;
    side->cluster = cluster;
    side->part_rows = (int)ceil_div(box_rows, sharers);
    side->landing_bytes = slabs * boxes * side->part_rows * sharers * SLAB_ROW_BYTES;
    side->units = ceil_div(side->extent, (int64_t)tile * cluster);
    return slabs * slab_rows * SLAB_ROW_BYTES;
}

static void make_room_for_scales(struct hopper_shape *shape)
{
    const int *v = shape->knobs;
    const int64_t *scales = shape->gemm.scales;
    int entries =
        SCALE_ENTRIES(v[TILE_M], scales[v[SWAP]]) + SCALE_ENTRIES(v[TILE_N], scales[!v[SWAP]]);
    shape->header_bytes += SCALE_RING_BYTES(entries);
    shape->most_stages = SCALE_SLOTS(entries) - SCALE_BATCH;
}

struct hopper_shape hopper_shape_of(const struct problem *problem, const struct variant *variant)
{
    const int *v = variant->knobs;
    struct hopper_shape shape;
    const struct gemm *g = memcpy(&shape.gemm, problem->values, sizeof shape.gemm);
    shape.knobs = v;
    orient_side(&shape.left, g, v[SWAP], false, v[TILE_K]);
    orient_side(&shape.right, g, !v[SWAP], true, v[TILE_K]);
    shape.team = v[CLUSTER_M] * v[CLUSTER_N];
    shape.steps = ceil_div(g->k, v[TILE_K]);
    shape.slab_width = SLAB_ROW_BYTES / gemm_element_bytes(g->dtype);
    shape.stage_bytes =
        divide_side(&shape.left, v[TILE_M], v[CLUSTER_M], v[CLUSTER_N], shape.slab_width) +
        divide_side(&shape.right, v[TILE_N], v[CLUSTER_N], v[CLUSTER_M], shape.slab_width);
    shape.header_bytes = HOPPER_BARRIER_BYTES;
    shape.most_stages = HOPPER_MOST_STAGES;
    if (gemm_has_block_scales(g))
        make_room_for_scales(&shape);
    const struct hopper_side *rows = v[SWAP] ? &shape.right : &shape.left;
    const struct hopper_side *columns = v[SWAP] ? &shape.left : &shape.right;
    shape.units =
        columns->units * (g->grouped ? gemm_group_tiles(g, rows->tile) : rows->units * g->batch);
    return shape;
}

int64_t hopper_usable_sms(const struct gemm *g, const struct target *target, int cluster)
{
    static const int of_132[LARGEST_CLUSTER + 1] = {0, 132, 132, 117, 120, 110, 102, 105, 120};
    int size = (int)min64(cluster, LARGEST_CLUSTER);
    return max64(1, min64(target->sm_count * of_132[size] / 132, gemm_sms(g, target)) / size) *
           size;
}

const char *hopper_problem_objection(const struct gemm *g, const struct target *target)
{
    if (!target->wgmma)
        return "it needs a Hopper GPU";
    if (g->dtype == GEMM_F32 || g->dtype == GEMM_F64)
        return "it does not take f32 or f64";
    if (g->k == 0)
        return "there is no product";
    if (!gemm_fits_31_bits(g))
        return "a size does not fit in 31 bits";
    /* Repacking needs a workspace, which a call may lack. */
    if (gemm_keeps_to_one_instruction(g) && min64(g->align_a, g->align_b) < TMA_ALIGNMENT)
        return IN_ORDER_ONLY;
    return NULL;
}

int hopper_widest_tile(const struct gemm *g, const int *v)
{
    /* By the number of consumers. Fragments of the left operand may take the place of sums, and in
     * tf32x3 and promoted FP8 sums have a second for the current step. */
    enum { PLAIN, HOLDS, SPLITS, PROMOTES };
    static const int most_sums[][4] = {[PLAIN] = {0, 128, 192, 96},
                                       [HOLDS] = {0, 128, 160, 96},
                                       [SPLITS] = {0, 80, 80, 40},
                                       [PROMOTES] = {0, 128, 128, 48}};
    bool left_across = v[SWAP] ? gemm_b_across(g) : gemm_a_across(g);
    int loop = g->dtype == GEMM_TF32X3                                       ? SPLITS
               : hopper_promotes(g)                                          ? PROMOTES
               : gemm_is_packed(g) || (g->dtype == GEMM_TF32 && left_across) ? HOLDS
                                                                             : PLAIN;
    int per_8 = HOPPER_SUMS(v[TILE_M], 8, v[PINGPONG]);
    int strips = per_8 / 4;
    if ((loop == HOLDS && strips > 2) || (loop == SPLITS && strips > 1) ||
        (loop >= SPLITS && v[PINGPONG]))
        return 0;
    int widest = most_sums[loop][HOPPER_CONSUMERS(v[TILE_M], v[PINGPONG])] / per_8 * 8;
    return v[TILE_M] == 64 ? (int)min64(widest, WIDEST_WGMMA) : widest;
}

/* A wide tile takes two products. Promoted ones share the registers of their recent sums. */
static int first_width_of(const struct gemm *g, const int *v, bool right_across)
{
    enum { WIDEST_PROMOTED = 176 };
    if (v[TILE_N] <= (hopper_promotes(g) ? WIDEST_PROMOTED : WIDEST_WGMMA))
        return v[TILE_N];
    int slab_width = SLAB_ROW_BYTES / gemm_element_bytes(g->dtype);
    return (int)round_up(v[TILE_N] / 2, right_across ? slab_width
                                        : g->dtype == GEMM_I8 || gemm_has_block_scales(g) ? 16
                                                                                          : 8);
}

static const char *quantised_objection(const struct gemm *g, const int *v)
{
    enum { FINE_INTEGER_WIDTHS = 32 };
    enum { ROOM = 200, ROOM_OF_THREE = 120 }; /* of a consumer's registers */
    if (g->dtype == GEMM_I8 && v[TILE_N] > FINE_INTEGER_WIDTHS && v[TILE_N] % 16 != 0)
        return "above 32, an integer tile_n is a multiple of 16";
    if (gemm_is_packed(g) && !v[SWAP])
        return "packed weights must be the left operand, so swap is 1";
    if (gemm_is_packed(g) &&
        (v[TILE_K] % PACKED_DEPTH != 0 || round_up(g->k, PACKED_DEPTH) % v[TILE_K] != 0))
        return "tile_k must divide the packed blocks along k";
    if (!gemm_has_block_scales(g))
        return NULL;
    if (v[TILE_K] != SCALE_BLOCK)
        return "tile_k is 128 with scales for blocks";
    int width = first_width_of(g, v, false);
    int grain = SCALE_GRAIN(v[TILE_N], g->scales[!v[SWAP]]);
    int factors = grain == 1 ? width / 4 : 2 * width / (int)min64(grain, width & -width);
    int room = HOPPER_CONSUMERS(v[TILE_M], 0) == 3 ? ROOM_OF_THREE : ROOM;
    if (HOPPER_SUMS(v[TILE_M], v[TILE_N], 0) + width / 2 + factors > room)
        return "the blocks' scales do not fit in the registers";
    return NULL;
}

const char *hopper_objection(const struct problem *problem, const struct target *target,
                             const struct variant *variant)
{
    const int *v = variant->knobs;
    struct gemm g = gemm_of(problem);
    const char *objection = hopper_problem_objection(&g, target);
    if (!objection)
        objection = quantised_objection(&g, v);
    if (objection)
        return objection;
    if (g.grouped != (variant->family == &gemm_grouped))
        return g.grouped ? "it takes no grouped product" : "it takes only grouped products";
    struct hopper_shape shape = hopper_shape_of(problem, variant);
    if (v[TILE_M] % 64 != 0 || v[TILE_N] % 8 != 0 || v[TILE_K] % shape.slab_width != 0)
        return "tile_m is a multiple of 64, tile_n of 8, and tile_k of 128 bytes";
    if (g.dtype == GEMM_TF32X3 && v[TILE_K] != SPLIT_RUN)
        return "tile_k is 32 in tf32x3";
    if (v[TILE_N] > hopper_widest_tile(&g, v))
        return "the tile's sums do not fit in the registers";
    if (v[STAGES] > shape.most_stages)
        return "the ring of scales is too short for so many stages";
    if (v[CLUSTER_M] == 3 || v[CLUSTER_N] == 3 || shape.team > LARGEST_CLUSTER)
        return "a cluster's sides are powers of two, and it has at most 8 blocks";
    if (shape.team > gemm_sms(&g, target))
        return "a cluster has more blocks than may have SMs";
    if (shape.units > INT32_MAX / (2 * LARGEST_CLUSTER))
        return "there are too many tiles";
    return repack_objection(&shape.left.repack, &shape.right.repack);
}

void hopper_define(const struct problem *problem, const struct target *target,
                   const struct variant *variant, struct recipe *recipe)
{
    const int *v = variant->knobs;
    struct hopper_shape shape = hopper_shape_of(problem, variant);
    (void)target;
    int first_width = first_width_of(&shape.gemm, v, shape.right.across);
    gemm_define_epilogue(&shape.gemm, recipe);
    recipe_define(recipe, "SWAP", v[SWAP]);
    recipe_define(recipe, "TILE_M", v[TILE_M]);
    recipe_define(recipe, "TILE_N", v[TILE_N]);
    recipe_define(recipe, "TILE_K", v[TILE_K]);
    recipe_define(recipe, "PINGPONG", v[PINGPONG]);
    recipe_define(recipe, "WIDTH_1", first_width);
    recipe_define(recipe, "WIDTH_2", v[TILE_N] - first_width);
    recipe_define(recipe, "LEFT_ACROSS", shape.left.across);
    recipe_define(recipe, "RIGHT_ACROSS", shape.right.across);
    repack_define(&shape.left.repack, &shape.right.repack, recipe);
    recipe_define(recipe, "IN_PAIRS", hopper_d_is_in_pairs(&shape.gemm));
}

bool hopper_needs_workspace(const struct problem *problem, const struct variant *variant)
{
    struct hopper_shape shape = hopper_shape_of(problem, variant);
    return shape.left.repack.how || shape.right.repack.how;
}
