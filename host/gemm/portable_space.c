/* The search space of the cp.async families. */
#include "host/gemm/portable.h"
#include "jit/numbers.h"

/* With too few tiles for the SMs: the groups that give each SM one block, and all that fit on it.
 */
static void offer_groups(struct candidates *candidates, struct variant variant)
{
    enum { SHORTEST_GROUP = 4 };
    if (!candidates_offer(candidates, &variant))
        return;
    struct portable_shape shape =
        portable_shape_of(candidates->problem, candidates->target, &variant);
    int offered = 1;
    for (int64_t per_sm = 1; per_sm <= shape.resident; per_sm++) {
        int64_t groups = min64(per_sm * gemm_sms(&shape.gemm, candidates->target) / shape.tiles,
                               shape.steps / SHORTEST_GROUP);
        variant.knobs[P_GROUPS] = (int)min64(groups, portable_knobs[P_GROUPS].highest);
        if (variant.knobs[P_GROUPS] > offered && candidates_offer(candidates, &variant))
            offered = variant.knobs[P_GROUPS];
    }
}

/* Three stages or, for a short k or a large tile of packed weights, two; and more if they cost no
 * block its place on an SM. */
static void offer_stages(struct candidates *candidates, struct variant variant)
{
    enum { DEEPEST = 6, BYTES_IN_FLIGHT = 100 << 10 };
    const struct target *target = candidates->target;
    int *v = variant.knobs;
    v[P_STAGES] = 3;
    struct portable_shape shallow = portable_shape_of(candidates->problem, target, &variant);
    int64_t resident = min64(shallow.resident, ceil_div(shallow.tiles, target->sm_count));
    if (shallow.steps < v[P_STAGES] ||
        (gemm_is_packed(&shallow.gemm) && shallow.shared_bytes > target->shared_bytes))
        v[P_STAGES] = 2;
    offer_groups(candidates, variant);

    int deepest = 0;
    while (++v[P_STAGES] <= min64(DEEPEST, shallow.steps) &&
           (v[P_STAGES] - 2) * resident * shallow.stage_bytes < BYTES_IN_FLIGHT) {
        struct portable_shape shape = portable_shape_of(candidates->problem, target, &variant);
        if (shape.shared_bytes <= target->shared_bytes && shape.resident >= resident)
            deepest = v[P_STAGES];
    }
    v[P_STAGES] = deepest;
    if (deepest)
        offer_groups(candidates, variant);
}

static void offer_depths(struct candidates *candidates, struct variant variant,
                         const struct warp_math *math)
{
    int *v = variant.knobs;
    struct gemm g = gemm_of(candidates->problem);
    int shallowest = gemm_is_packed(&g) ? PACKED_DEPTH : math->fewest_slices * math->slice_k;
    for (int slices = math->fewest_slices; slices <= math->most_slices; slices *= 2) {
        v[P_TILE_K] = slices * math->slice_k * v[P_WARPS_K];
        if (v[P_TILE_K] == shallowest || v[P_TILE_K] < 2 * g.k)
            offer_stages(candidates, variant);
    }
}

/* Divides the tile among so many warps, into parts as square as can be, or tall where only B is
 * decoded. False if it cannot. */
static bool divide_tile(int *v, int warps, const struct warp_math *math)
{
    enum { TALL = 64 };
    bool decodes = math->conversions[0] == 0 && math->conversions[1] > 0;
    v[P_WARPS_M] = v[P_WARPS_N] = 1;
    while (v[P_WARPS_M] * v[P_WARPS_N] < warps) {
        int rows = v[P_TILE_M] / v[P_WARPS_M];
        int columns = v[P_TILE_N] / v[P_WARPS_N];
        bool halves_columns =
            columns > math->least_n &&
            (columns >= rows || rows == math->least_m || (decodes && rows <= TALL));
        if (!halves_columns && rows == math->least_m)
            return false;
        v[halves_columns ? P_WARPS_N : P_WARPS_M] *= 2;
    }
    return true;
}

/* Four or eight warps, or two for a small tile. Dividing k keeps a warp's part large, and a part
 * under a quarter of the largest is only for a tile that has no larger one. */
static void offer_warps(struct candidates *candidates, struct variant variant,
                        const struct warp_math *math)
{
    enum { SMALL_TILE = 32 * 32 };
    int *v = variant.knobs;
    int area = v[P_TILE_M] * v[P_TILE_N];
    for (int warps = area <= 2 * SMALL_TILE ? 2 : 4; warps <= 8; warps *= 2) {
        for (v[P_WARPS_K] = 1; v[P_WARPS_K] <= warps; v[P_WARPS_K] *= 2) {
            int in_plane = warps / v[P_WARPS_K];
            bool worthwhile = area / in_plane >= min64(math->most_area / 4, area / 2) &&
                              area * v[P_WARPS_K] <= 8 * math->most_area && v[P_WARPS_K] <= 4;
            if (worthwhile && divide_tile(v, in_plane, math))
                offer_depths(candidates, variant, math);
        }
    }
}

static void offer_tiles(struct candidates *candidates, struct variant variant)
{
    enum { MANY_WAVES = 8, LARGE_SIDE = 64 };
    struct portable_shape shape =
        portable_shape_of(candidates->problem, candidates->target, &variant);
    struct gemm g = shape.gemm;
    struct warp_math math = shape.math;
    /* A block has two warps or more, and in the reproducible mode they cannot divide k. */
    int fewest_parts = g.reproducible ? 2 : 1;
    int narrowest = gemm_is_packed(&g) ? PACKED_LINES : math.least_n;
    int64_t m = portable_rows(&g);
    int64_t tallest = g.grouped ? min64(2 * m, g.m) : m; /* some groups are above the mean */
    int *v = variant.knobs;
    for (int rows = math.least_m; rows <= portable_knobs[P_TILE_M].highest; rows *= 2) {
        for (int columns = narrowest; columns <= portable_knobs[P_TILE_N].highest; columns *= 2) {
            bool half_empty = (rows > math.least_m * fewest_parts && 2 * tallest <= rows) ||
                              (columns > narrowest && 2 * g.n <= columns);
            /* A narrow or small tile is for a narrow product, or for filling the SMs. */
            bool lopsided =
                (2 * rows < columns && rows < m) || (2 * columns < rows && columns < g.n);
            bool could_grow =
                (rows < LARGE_SIDE && rows < m) || (columns < LARGE_SIDE && columns < g.n);
            double tiles =
                (double)ceil_div(m, rows) * (double)ceil_div(g.n, columns) * (double)g.batch;
            if (half_empty || lopsided ||
                (could_grow && tiles > MANY_WAVES * gemm_sms(&g, candidates->target)))
                continue;
            v[P_TILE_M] = rows;
            v[P_TILE_N] = columns;
            offer_warps(candidates, variant, &math);
        }
    }
}

void portable_enumerate(const struct family *family, struct candidates *candidates)
{
    struct gemm g = gemm_of(candidates->problem);
    struct warp_math math;
    if (portable_math(family, &g, candidates->target, &math))
        return;
    struct variant variant = variant_default(family);
    offer_tiles(candidates, variant);
    /* The simt family reads unaligned rows nearly as fast as aligned ones. */
    variant.knobs[P_REPACK] = 1;
    if (family == &gemm_mma && !g.grouped &&
        portable_needs_workspace(candidates->problem, &variant))
        offer_tiles(candidates, variant);
}
