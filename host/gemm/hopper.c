#include "host/gemm/hopper.h"

#include <assert.h>

#include "jit/numbers.h"

enum {
    WIDEST_WGMMA = 256,
    LARGEST_SIZE = INT32_MAX - (1 << 16), /* TMA's coordinates are 32-bit, and tiles overhang */
    ELEMENT_BYTES = 2,
};

static_assert(sizeof(struct tensor_map) == sizeof(CUtensorMap), "the kernels' own tensor map type");

static void divide_side(struct hopper_side *side, int sharers, int tile_k)
{
    int slab_rows = OPERAND_SLAB_ROWS(side->tile, tile_k, side->across);
    int boxes = SLAB_BOXES(slab_rows);
    int64_t box_rows = slab_rows / boxes;
    /* Rows beyond the matrix cost TMA time, and what stands in their place is never stored. */
    if (!side->across && boxes == 1)
        box_rows = min64(box_rows, side->extent);
    side->part_rows = (int)ceil_div(box_rows, sharers);
    side->landing_bytes = OPERAND_SLABS(side->tile, tile_k, side->across) * boxes *
                          side->part_rows * sharers * SLAB_ROW_BYTES;
    side->units = ceil_div(side->extent, (int64_t)side->tile * side->cluster);
}

struct hopper_shape hopper_shape_of(const struct problem *problem, const struct variant *variant)
{
    const int *v = variant->knobs;
    struct gemm g = gemm_of(problem);
    struct hopper_side a = {.extent = g.m, .alignment = g.align_a, .across = gemm_a_across(&g)};
    struct hopper_side b = {.extent = g.n, .alignment = g.align_b, .across = gemm_b_across(&g)};
    struct hopper_shape shape = {
        .gemm = g,
        .knobs = v,
        .left = v[SWAP] ? b : a,
        .right = v[SWAP] ? a : b,
        .team = v[CLUSTER_M] * v[CLUSTER_N],
        .steps = ceil_div(g.k, v[TILE_K]),
    };
    shape.left.tile = v[TILE_M];
    shape.left.cluster = v[CLUSTER_M];
    shape.right.tile = v[TILE_N];
    shape.right.cluster = v[CLUSTER_N];
    divide_side(&shape.left, v[CLUSTER_N], v[TILE_K]);
    divide_side(&shape.right, v[CLUSTER_M], v[TILE_K]);
    shape.units = shape.left.units * shape.right.units;
    shape.stage_bytes = OPERAND_BYTES(v[TILE_M], v[TILE_K], shape.left.across) +
                        OPERAND_BYTES(v[TILE_N], v[TILE_K], shape.right.across);
    return shape;
}

int64_t hopper_usable_sms(const struct target *target, int cluster)
{
    static const int of_132[LARGEST_CLUSTER + 1] = {0, 132, 132, 117, 120, 110, 102, 105, 120};
    int size = (int)min64(cluster, LARGEST_CLUSTER);
    return max64(1, target->sm_count * of_132[size] / 132 / size) * size;
}

const char *hopper_problem_objection(const struct gemm *g, const struct target *target)
{
    if (!target->wgmma)
        return "it needs a Hopper GPU";
    if (gemm_element_bytes(g->dtype) != ELEMENT_BYTES)
        return "it takes only f16 and bf16";
    if (g->k == 0)
        return "there is no product";
    if (g->align_a < 16 || g->align_b < 16)
        return "the rows of A and B must be aligned to 16 bytes";
    if (g->m > LARGEST_SIZE || g->n > LARGEST_SIZE || g->k > LARGEST_SIZE)
        return "a size does not fit in 31 bits";
    return NULL;
}

int hopper_widest_tile(const int *v)
{
    enum { MOST_SUMS = 192, MOST_SUMS_OF_THREE = 96 };
    if (v[TILE_M] == 64)
        return WIDEST_WGMMA;
    int sums = HOPPER_CONSUMERS(v[TILE_M], v[PINGPONG]) == 3 ? MOST_SUMS_OF_THREE : MOST_SUMS;
    return sums / HOPPER_SUMS(v[TILE_M], 8, v[PINGPONG]) * 8;
}

const char *hopper_objection(const struct problem *problem, const struct target *target,
                             const struct variant *variant)
{
    const int *v = variant->knobs;
    struct gemm g = gemm_of(problem);
    const char *objection = hopper_problem_objection(&g, target);
    if (objection)
        return objection;
    if (v[TILE_M] % 64 != 0 || v[TILE_N] % 8 != 0 || v[TILE_K] % SLAB_WIDTH != 0)
        return "tile_m and tile_k are multiples of 64, and tile_n of 8";
    if (v[TILE_N] > hopper_widest_tile(v))
        return "the tile's sums do not fit in the registers";
    if (v[CLUSTER_M] == 3 || v[CLUSTER_N] == 3 || v[CLUSTER_M] * v[CLUSTER_N] > LARGEST_CLUSTER)
        return "a cluster's sides are powers of two, and it has at most 8 blocks";
    if (hopper_shape_of(problem, variant).units > INT32_MAX / (2 * LARGEST_CLUSTER))
        return "there are too many tiles";
    return NULL;
}

void hopper_define(const struct problem *problem, const struct variant *variant,
                   struct recipe *recipe)
{
    const int *v = variant->knobs;
    struct hopper_shape shape = hopper_shape_of(problem, variant);
    int first_width = v[TILE_N];
    if (first_width > WIDEST_WGMMA)
        first_width = (int)round_up(v[TILE_N] / 2, shape.right.across ? SLAB_WIDTH : 8);
    recipe_define(recipe, "DTYPE", (int)shape.gemm.dtype);
    recipe_define(recipe, "SWAP", v[SWAP]);
    recipe_define(recipe, "TILE_M", v[TILE_M]);
    recipe_define(recipe, "TILE_N", v[TILE_N]);
    recipe_define(recipe, "TILE_K", v[TILE_K]);
    recipe_define(recipe, "PINGPONG", v[PINGPONG]);
    recipe_define(recipe, "WIDTH_1", first_width);
    recipe_define(recipe, "WIDTH_2", v[TILE_N] - first_width);
    recipe_define(recipe, "LEFT_ACROSS", shape.left.across);
    recipe_define(recipe, "RIGHT_ACROSS", shape.right.across);
}

void hopper_define_reading_c(const struct problem *problem, const struct variant *variant,
                             struct recipe *recipe)
{
    hopper_define(problem, variant, recipe);
    recipe_define(recipe, "READS_C", (int)gemm_of(problem).reads_c);
}

static struct map_form form_of(const struct hopper_shape *shape, const struct hopper_side *side)
{
    cuuint64_t extent = (cuuint64_t)side->extent;
    cuuint64_t k = (cuuint64_t)shape->gemm.k;
    return (struct map_form){
        .sizes = {side->across ? extent : k, side->across ? k : extent},
        .box = {SLAB_WIDTH, (cuuint32_t)side->part_rows},
        .type = shape->gemm.dtype == GEMM_F16 ? CU_TENSOR_MAP_DATA_TYPE_FLOAT16
                                              : CU_TENSOR_MAP_DATA_TYPE_BFLOAT16,
        .promotion = (CUtensorMapL2promotion)shape->knobs[PROMOTION],
    };
}

static struct hopper_loads loads_of(const struct hopper_shape *shape, int split)
{
    const int *v = shape->knobs;
    unsigned first_row_ranks = 0;
    for (int i = 0; i < v[CLUSTER_N]; i++)
        first_row_ranks |= 1U << (i * v[CLUSTER_M]);
    return (struct hopper_loads){
        .steps = (int)shape->steps,
        .split = split,
        .first_row_ranks = first_row_ranks,
        .stages = v[STAGES],
        .stage_bytes = shape->left.landing_bytes + shape->right.landing_bytes,
        .cluster_m_log2 = __builtin_ctz((unsigned)v[CLUSTER_M]),
        .cluster_n_log2 = __builtin_ctz((unsigned)v[CLUSTER_N]),
        .left_part_rows = shape->left.part_rows,
        .right_part_rows = shape->right.part_rows,
        .left_read_once = v[EVICT] == (v[SWAP] ? 2 : 1),
        .right_read_once = v[EVICT] == (v[SWAP] ? 1 : 2),
        .prefetch_steps = v[PREFETCH],
        .units_m = (int)shape->left.units,
        .units_n = (int)shape->right.units,
        .trigger = v[TRIGGER],
    };
}

/* Granlund and Montgomery's method. */
struct divisor hopper_divisor(int64_t value)
{
    unsigned shift = 0;
    while (INT64_C(1) << shift < value)
        shift++;
    int64_t magic = (((INT64_C(1) << shift) - value) << 32) / value + 1;
    return (struct divisor){(unsigned)value, (unsigned)magic, shift};
}

static struct hopper_walk walk_of(const struct hopper_shape *shape)
{
    bool rows = shape->knobs[BAND_AXIS] == 0;
    const struct hopper_side *across = rows ? &shape->left : &shape->right;
    int64_t along = shape->units / across->units;
    int64_t width = min64(ceil_div(max64(1, shape->knobs[BAND]), across->cluster), across->units);
    return (struct hopper_walk){
        .band_is_rows = rows,
        .along = (int)along,
        .whole_bands = (int)(across->units / width),
        .band_units = hopper_divisor(width * along),
        .width = hopper_divisor(width),
        .last_width = hopper_divisor(max64(1, across->units % width)),
    };
}

status hopper_prepare(const struct plan *plan, const struct binary *binary, int split,
                      int shared_bytes, struct hopper_plan *prepared, int *resident)
{
    const int *v = plan->variant.knobs;
    struct hopper_shape shape = hopper_shape_of(&plan->problem, &plan->variant);
    unsigned cluster = (unsigned)(shape.team * split);
    *prepared = (struct hopper_plan){
        .launch = {.blocks = {cluster, 1, 1},
                   .threads = HOPPER_THREADS(v[TILE_M], v[TILE_N], v[PINGPONG]),
                   .shared_bytes = (unsigned)shared_bytes,
                   .cluster = cluster,
                   .dependent = true},
        .loads = loads_of(&shape, split),
        .walk = walk_of(&shape),
        .left = form_of(&shape, &shape.left),
        .right = form_of(&shape, &shape.right),
    };
    TRY(context_function(plan->context, binary, "gemm", &prepared->launch.function));
    TRY(launch_allow_shared(prepared->launch.function, plan->context->target.shared_bytes));
    return launch_resident_clusters(&prepared->launch, resident);
}

status hopper_encode(const struct map_form *form, const void *data, int64_t ld,
                     struct tensor_map *map)
{
    /* With a single row the pitch is never used, and any value is legal for the caller. */
    static const cuuint32_t every_element[2] = {1, 1};
    cuuint64_t pitch =
        form->sizes[1] == 1 ? (cuuint64_t)round_up((int64_t)form->sizes[0], 8) : (cuuint64_t)ld;
    pitch *= ELEMENT_BYTES;
    return CU(TensorMapEncodeTiled, (void *)map, form->type, 2, (void *)data, form->sizes, &pitch,
              form->box, every_element, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
              form->promotion, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

status hopper_encode_operands(const struct plan *plan, const struct hopper_plan *prepared,
                              const struct gemm_operands *operands, struct tensor_map *left,
                              struct tensor_map *right)
{
    bool swap = plan->variant.knobs[SWAP];
    TRY(hopper_encode(swap ? &prepared->right : &prepared->left, operands->a, operands->lda,
                      swap ? right : left));
    return hopper_encode(swap ? &prepared->left : &prepared->right, operands->b, operands->ldb,
                         swap ? left : right);
}

struct gemm_output hopper_output(const struct gemm *gemm, const struct gemm_operands *operands)
{
    return (struct gemm_output){
        .c = operands->c,
        .ldc = operands->ldc,
        .m = (int)gemm->m,
        .n = (int)gemm->n,
        .alpha = (float)operands->alpha,
        .beta = (float)operands->beta,
        .reads_c = (int)gemm->reads_c,
        .quads_aligned = gemm->align_c >= (int64_t)4 * ELEMENT_BYTES,
    };
}
