#include "host/gemm/hopper_launch.h"

#include <assert.h>

#include "jit/numbers.h"
#include "jit/tensor_map.h"

static_assert(sizeof(struct tensor_map) == sizeof(CUtensorMap), "the kernels' own tensor map type");

CUtensorMapDataType hopper_map_type(int64_t dtype)
{
    /* With TFLOAT32, TMA rounds what it loads. */
    static const CUtensorMapDataType types[] = {
        [GEMM_F16] = CU_TENSOR_MAP_DATA_TYPE_FLOAT16,
        [GEMM_BF16] = CU_TENSOR_MAP_DATA_TYPE_BFLOAT16,
        [GEMM_TF32] = CU_TENSOR_MAP_DATA_TYPE_TFLOAT32,
        [GEMM_TF32X3] = CU_TENSOR_MAP_DATA_TYPE_FLOAT32,
        [GEMM_E4M3] = CU_TENSOR_MAP_DATA_TYPE_UINT8,
        [GEMM_E5M2] = CU_TENSOR_MAP_DATA_TYPE_UINT8,
        [GEMM_I8] = CU_TENSOR_MAP_DATA_TYPE_UINT8,
    };
    return types[dtype];
}

static struct map_form form_of(const struct hopper_shape *shape, const struct hopper_side *side)
{
    struct extent extent = repack_extent(&side->repack);
    int element_bytes = side->packed_rows ? 1 : side->repack.element_bytes;
    if (side->packed_rows)
        extent =
            (struct extent){ceil_div(side->extent, PACKED_LINES) * shape->steps * side->packed_rows,
                            SLAB_ROW_BYTES};
    return (struct map_form){
        .sizes = {(cuuint64_t)extent.columns, (cuuint64_t)extent.rows,
                  (cuuint64_t)side->repack.copies},
        .box = {(cuuint32_t)(SLAB_ROW_BYTES / element_bytes), (cuuint32_t)side->part_rows},
        .type = hopper_map_type(side->packed_rows ? GEMM_I8 : shape->gemm.dtype),
        .promotion = (CUtensorMapL2promotion)shape->knobs[PROMOTION],
        .element_bytes = element_bytes,
    };
}

static struct hopper_loads loads_of(const struct hopper_shape *shape, int split)
{
    const int *v = shape->knobs;
    unsigned first_row_ranks = 0;
    for (int i = 0; i < v[CLUSTER_N]; i++)
        first_row_ranks |= 1U << (i * v[CLUSTER_M]);
    return (struct hopper_loads){
        .parts = parts_of(shape->steps, 1),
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
        .left_batch_mask = shape->left.repack.copies > 1 ? ~0 : 0,
        .right_batch_mask = shape->right.repack.copies > 1 ? ~0 : 0,
        .left_strip_rows = (int)shape->steps * shape->left.packed_rows,
    };
}

static struct walk walk_over(const struct hopper_shape *shape)
{
    bool rows = shape->knobs[BAND_AXIS] == 0;
    return walk_of(shape->left.units, shape->right.units, rows,
                   ceil_div(shape->knobs[BAND], (rows ? shape->left : shape->right).cluster));
}

status hopper_prepare(struct plan *plan, const struct binary *binary, int split, int shared_bytes,
                      struct hopper_plan *prepared, int *resident)
{
    const struct target *target = &plan->context->target;
    const int *v = plan->variant.knobs;
    struct hopper_shape shape = hopper_shape_of(&plan->problem, &plan->variant);
    unsigned cluster = (unsigned)(shape.team * split);
    *prepared = (struct hopper_plan){
        .launch = {.blocks = {cluster, 1, 1},
                   .threads = HOPPER_THREADS(v[TILE_M], v[TILE_N], v[PINGPONG]),
                   .shared_bytes = (unsigned)shared_bytes,
                   .cluster = cluster,
                   .dependent = gemm_starts_early(&shape.gemm, target)},
        .loads = loads_of(&shape, split),
        .walk = walk_over(&shape),
        .left = form_of(&shape, &shape.left),
        .right = form_of(&shape, &shape.right),
    };
    TRY(repack_prepare(plan, binary, &shape.left.repack, &shape.right.repack, &prepared->repack));
    TRY(context_function(plan->context, binary, GEMM_KERNEL, &prepared->launch.function));
    TRY(launch_allow_shared(prepared->launch.function, target->shared_bytes));
    TRY(launch_resident_clusters(&prepared->launch, resident));
    *resident = (int)(gemm_blocks_for(&shape.gemm, target, (int64_t)*resident * cluster) / cluster);
    return STATUS_OK;
}

status hopper_encode(const struct map_form *form, const struct gemm_matrix *matrix,
                     struct tensor_map *map)
{
    /* A step that is never taken may have any value for the caller, but not for the driver. */
    int64_t ld = form->sizes[1] > 1 ? matrix->ld : round_up((int64_t)form->sizes[0], TMA_ALIGNMENT);
    int64_t stride = form->sizes[2] > 1 ? matrix->stride : ld;
    const struct map_layout layout = {
        .sizes = {form->sizes[0], form->sizes[1], form->sizes[2]},
        .steps = {(cuuint64_t)(ld * form->element_bytes),
                  (cuuint64_t)(stride * form->element_bytes)},
        .rank = 3,
        .box = {form->box[0], form->box[1]},
        .type = form->type,
        .promotion = form->promotion,
    };
    return tensor_map_make(&layout, matrix->data, (void *)map);
}

status hopper_begin(const struct plan *plan, const struct hopper_plan *prepared,
                    const struct gemm_operands *operands, CUdeviceptr *workspace, CUstream stream,
                    struct tensor_map *left, struct tensor_map *right)
{
    bool swap = plan->variant.knobs[SWAP];
    struct gemm_matrix first = swap ? gemm_matrix_b(operands) : gemm_matrix_a(operands);
    struct gemm_matrix second = swap ? gemm_matrix_a(operands) : gemm_matrix_b(operands);
    if (prepared->loads.left_strip_rows)
        first = (struct gemm_matrix){(const char *)first.data + PACKED_HEADER_BYTES, SLAB_ROW_BYTES,
                                     first.stride};
    TRY(repack_launch(&prepared->repack, &first, &second, workspace, stream));
    TRY(hopper_encode(&prepared->left, &first, left));
    return hopper_encode(&prepared->right, &second, right);
}

status hopper_launch(const struct plan *plan, const void *untyped, CUdeviceptr workspace,
                     CUstream stream)
{
    const struct gemm_operands *operands = untyped;
    struct gemm g = gemm_of(&plan->problem);
    struct hopper_plan prepared;
    memcpy(&prepared, plan->state, sizeof prepared);
    struct hopper_arguments arguments = {
        .loads = prepared.loads,
        .output = gemm_output_of(&g, operands),
    };
    TRY(hopper_begin(plan, &prepared, operands, &workspace, stream, &arguments.left,
                     &arguments.right));
    return launch_kernel(&prepared.launch, &arguments, stream);
}
