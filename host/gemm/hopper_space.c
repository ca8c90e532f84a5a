/* The part of the search space that the wgmma families share. */
#include "host/gemm/hopper.h"
#include "jit/numbers.h"

/* Only the narrowest tile for each number of tiles is worth having. Steps of 8 matter while there
 * are few tiles, but would start C's rows or an operand's within a sector. */
static bool is_snug(const struct hopper_shape *shape)
{
    enum { FEW_TILES = 4 };
    const struct hopper_side *right = &shape->right;
    int64_t tiles = ceil_div(right->extent, right->tile);
    bool fine = tiles == 1 || (shape->knobs[SWAP] && !right->across && tiles <= FEW_TILES);
    fine &= shape->gemm.dtype != GEMM_I8 || right->tile <= 32;
    int64_t snug = round_up(ceil_div(right->extent, tiles), fine ? 8 : 16);
    /* Other widths may need too many scales. */
    if (gemm_has_block_scales(&shape->gemm) && right->tile == round_up(snug, SCALE_BLOCK / 2))
        return true;
    /* Whole slabs waste no loads, and start on cache lines. */
    return right->tile == snug ||
           (right->tile == round_up(snug, shape->slab_width) && (right->across || tiles == 1));
}

/* Padding a side to whole clusters may add an eighth of its tiles. */
static bool fills_clusters(const struct hopper_side *side)
{
    int64_t tiles = ceil_div(side->extent, side->tile);
    return 8 * side->units * side->cluster <= 9 * tiles;
}

static void guess_polish(const struct hopper_shape *shape, int *v)
{
    /* A band lies across the shorter side. One wave of tiles is then about square. */
    enum { BAND_ELEMENTS = 2048 };
    const struct gemm *g = &shape->gemm;
    v[BAND_AXIS] = shape->right.extent < shape->left.extent;
    const struct hopper_side *side = v[BAND_AXIS] ? &shape->right : &shape->left;
    int64_t bands = max64(1, (side->extent + BAND_ELEMENTS / 2) / BAND_ELEMENTS);
    v[BAND] = (int)(ceil_div(side->units, bands) * side->cluster);

    /* Where only one operand is multicast, races mostly choose to mark the other. */
    if ((v[CLUSTER_M] > 1) != (v[CLUSTER_N] > 1))
        v[EVICT] = (v[CLUSTER_M] > 1) == (v[SWAP] == 0) ? 1 : 2;
    /* An operand that passes through once should not push the other out of the L2. */
    int64_t a_readers = v[SWAP] ? shape->left.units : shape->right.units;
    int64_t b_readers = v[SWAP] ? shape->right.units : shape->left.units;
    if (g->n > g->m && b_readers == 1)
        v[EVICT] = 2;
    if (g->m > g->n && a_readers == 1)
        v[EVICT] = 1;
}

static void enumerate_clusters(struct candidates *candidates, struct variant variant,
                               void (*offer)(struct candidates *, struct variant))
{
    static const int clusters[][2] = {{1, 1}, {2, 1}, {1, 2}, {2, 2},
                                      {4, 1}, {1, 4}, {4, 2}, {2, 4}};
    for (int i = 0; i < COUNT_OF(clusters); i++) {
        struct variant clustered = variant;
        clustered.knobs[CLUSTER_M] = clusters[i][0];
        clustered.knobs[CLUSTER_N] = clusters[i][1];
        struct hopper_shape shape = hopper_shape_of(candidates->problem, &clustered);
        /* Larger clusters leave SMs unused, and that must not cost a wave. */
        int64_t blocks = shape.units * shape.team;
        if (ceil_div(blocks, hopper_usable_sms(&shape.gemm, candidates->target, shape.team)) >
            ceil_div(blocks, gemm_sms(&shape.gemm, candidates->target)))
            continue;
        if (fills_clusters(&shape.left) && fills_clusters(&shape.right)) {
            guess_polish(&shape, clustered.knobs);
            offer(candidates, clustered);
        }
    }
}

void hopper_enumerate(const struct family *family, struct candidates *candidates,
                      void (*offer)(struct candidates *, struct variant))
{
    struct gemm g = gemm_of(candidates->problem);
    if (hopper_problem_objection(&g, candidates->target) || g.grouped)
        return;
    if (candidates->for_spare && min64(g.align_a, g.align_b) < TMA_ALIGNMENT)
        return; /* every variant repacks */
    struct variant variant = variant_default(family);
    int *v = variant.knobs;
    v[TILE_K] = hopper_shallowest_step(&g);
    for (v[SWAP] = gemm_is_packed(&g); v[SWAP] <= 1; v[SWAP]++) {
        int64_t rows = v[SWAP] ? g.n : g.m;
        for (v[TILE_M] = 64; v[TILE_M] <= 256; v[TILE_M] += 64) {
            /* A taller tile must not multiply much more padding than the shortest does. */
            if (4 * round_up(rows, v[TILE_M]) > 5 * round_up(rows, 64))
                continue;
            for (v[TILE_N] = 8; v[TILE_N] <= hopper_widest_tile(&g, v); v[TILE_N] += 8) {
                struct hopper_shape shape = hopper_shape_of(candidates->problem, &variant);
                if (is_snug(&shape))
                    enumerate_clusters(candidates, variant, offer);
            }
        }
    }
}

int hopper_stages_that_fit(const struct hopper_shape *shape, const struct target *target,
                           int blocks, int other_bytes)
{
    int bytes = (target->shared_bytes + RESERVED_SHARED_BYTES) / blocks - RESERVED_SHARED_BYTES;
    return (int)min64((bytes - shape->header_bytes - other_bytes) / shape->stage_bytes,
                      shape->most_stages);
}

/* Stages for all the grid to be resident, and for the next kernel's grid to be so too. */
static void offer_residencies(struct candidates *candidates, struct variant variant, int parts,
                              int other_bytes)
{
    const struct target *target = candidates->target;
    int *v = variant.knobs;
    struct hopper_shape shape = hopper_shape_of(candidates->problem, &variant);
    int64_t steps = max64(2, ceil_div(shape.steps, parts));
    int64_t per_sm = ceil_div(shape.units * shape.team * parts, gemm_sms(&shape.gemm, target));
    int most = hopper_trades_registers(v) ? 1 : MOST_RESIDENT;
    int offered = 0;
    for (int grids = 1; grids <= 2; grids++) {
        int resident = (int)min64(grids * per_sm, most);
        v[STAGES] =
            (int)min64(hopper_stages_that_fit(&shape, target, resident, other_bytes), steps);
        if (v[STAGES] != offered && v[STAGES] >= min64(FEWEST_STAGES, steps))
            candidates_offer(candidates, &variant);
        offered = v[STAGES];
    }
}

void hopper_offer_stages(struct candidates *candidates, struct variant variant, int parts,
                         int other_bytes)
{
    /* The producer cannot issue small stages as fast as memory delivers them. */
    enum { LARGEST_DEEP_STAGE = (128 + 64) * 256 /* bytes */ };
    int *v = variant.knobs;
    offer_residencies(candidates, variant, parts, other_bytes);
    v[TILE_K] *= 2;
    struct gemm g = gemm_of(candidates->problem);
    int lines = (gemm_is_packed(&g) ? v[TILE_M] / 4 : v[TILE_M]) + v[TILE_N];
    if (lines * v[TILE_K] * gemm_element_bytes(g.dtype) <= LARGEST_DEEP_STAGE)
        offer_residencies(candidates, variant, parts, other_bytes);
}
