/* What a call, a text and a trial must agree on: legal problems, and the shapes of their parts. */
#include <inttypes.h>

#include "host/quantise/header.h"

struct problem quantise_problem(const struct quantise *quantise)
{
    struct problem problem = {.operation = &quantise_operation};
    memcpy(problem.values, quantise, sizeof *quantise);
    return problem;
}

/* Within these limits every grid fits, and no count of bytes overflows. */
static status check_sizes(const struct quantise *q)
{
    const double most_in_matrix = 0x1p36;
    const double most_in_batch = 0x1p48;
    double elements = (double)q->rows * (double)q->columns;
    if (q->rows > INT32_MAX || q->batch > INT32_MAX)
        return FAIL(STATUS_UNSUPPORTED, "%s is %" PRId64 ", but must be below 2^31",
                    q->rows > q->batch ? "rows" : "batch", max64(q->rows, q->batch));
    if (elements > most_in_matrix || (double)q->columns > most_in_matrix)
        return FAIL(STATUS_UNSUPPORTED,
                    "rows * columns is %" PRId64 " * %" PRId64 ", but at most 2^36 is offered",
                    q->rows, q->columns);
    if (elements * (double)q->batch > most_in_batch)
        return FAIL(STATUS_UNSUPPORTED,
                    "batch is %" PRId64 ", but at most 2^48 elements in all are offered", q->batch);
    return STATUS_OK;
}

static status check_group(const struct quantise *q)
{
    int64_t group = q->group;
    if (group == 0)
        return STATUS_OK;
    if (!gemm_is_4_bit(q->format))
        return FAIL(STATUS_INVALID, "group is %" PRId64 ", but only 4-bit codes have groups",
                    group);
    if (q->format != GEMM_INT4 && group != quantise_fixed_group(q))
        return FAIL(STATUS_INVALID, "group is %" PRId64 ", but this format has groups of %d", group,
                    quantise_fixed_group(q));
    if (q->format == GEMM_INT4 && group != 32 && group != 64 && group % PACKED_DEPTH != 0)
        return FAIL(STATUS_INVALID,
                    "group is %" PRId64 ", but must be 32, 64, a multiple of 128, or 0 for a row",
                    group);
    return STATUS_OK;
}

static status check_features(const struct quantise *q)
{
    if (q->action == ACTION_PACK && !gemm_is_4_bit(q->format))
        return FAIL(STATUS_UNSUPPORTED,
                    "only int4, nvfp4 and mxfp4 are packed: products take 8-bit codes as they are");
    if (gemm_is_4_bit(q->format) && q->scales != SCALE_TENSOR)
        return FAIL(STATUS_INVALID,
                    "only 8-bit codes have a choice of scales: 4-bit ones have groups");
    if (q->format != GEMM_INT4 && (q->zero_points || q->scale_dtype))
        return FAIL(STATUS_INVALID, "%s is given, but only int4 has that",
                    q->zero_points ? "zero_points" : "scale_dtype");
    if (q->format != GEMM_NVFP4 && q->tensor_scale)
        return FAIL(STATUS_INVALID, "tensor_scale is given, but only nvfp4 has that");
    return STATUS_OK;
}

status quantise_make_canonical(struct quantise *q)
{
    TRY(check_sizes(q));
    TRY(check_group(q));
    TRY(check_features(q));
    if (q->format != GEMM_INT4)
        q->group = 0;
    else if (!q->scale_dtype)
        q->scale_dtype = q->dtype == GEMM_F16 ? GEMM_F16 : GEMM_BF16;
    if (q->tensor_scale && (q->given || q->action != ACTION_QUANTISE))
        q->tensor_scale = q->action == ACTION_PACK ? TENSOR_SCALE_NONE : TENSOR_SCALE_GIVEN;
    if (q->action != ACTION_QUANTISE || q->scales == SCALE_NONE)
        q->given = 0;
    if (q->action == ACTION_PACK)
        q->dtype = q->scale_dtype ? q->scale_dtype : GEMM_BF16;
    return STATUS_OK;
}

status quantise_settle(struct problem *problem)
{
    struct quantise q = quantise_of(problem);
    const char *empty = !q.rows ? "rows" : !q.columns ? "columns" : !q.batch ? "batch" : NULL;
    if (empty)
        return FAIL(STATUS_INVALID, "%s is 0, so there is nothing to convert", empty);
    TRY(quantise_make_canonical(&q));
    *problem = quantise_problem(&q);
    return STATUS_OK;
}

int quantise_sharing(const struct quantise *q)
{
    static const int of_scales[] = {
        [SCALE_NONE] = SHARE_NOTHING,   [SCALE_TENSOR] = SHARE_MATRIX,
        [SCALE_LINE] = SHARE_ROW_PART,  [SCALE_1X128] = SHARE_ROW_PART,
        [SCALE_128X128] = SHARE_SQUARE,
    };
    return gemm_is_4_bit(q->format) ? SHARE_ROW_PART : of_scales[q->scales];
}

int quantise_fixed_group(const struct quantise *q)
{
    if (q->format == GEMM_INT4)
        return q->group <= PACKED_DEPTH ? (int)q->group : 0;
    if (gemm_is_4_bit(q->format))
        return q->format == GEMM_NVFP4 ? NVFP4_GROUP : MXFP4_GROUP;
    return q->scales >= SCALE_1X128 ? SCALE_BLOCK : 0;
}

static int64_t group_of(const struct quantise *q)
{
    if (quantise_fixed_group(q))
        return quantise_fixed_group(q);
    return max64(q->group ? min64(q->group, q->columns) : q->columns, 1);
}

static struct extent extent_of_scales(const struct quantise *q)
{
    int sharing = quantise_sharing(q);
    if (sharing <= SHARE_MATRIX)
        return (struct extent){sharing == SHARE_MATRIX, 1};
    return (struct extent){sharing == SHARE_SQUARE ? ceil_div(q->rows, SCALE_BLOCK) : q->rows,
                           ceil_div(q->columns, group_of(q))};
}

struct gemm quantise_product(const struct quantise *q)
{
    return (struct gemm){
        .n = q->rows,
        .k = q->columns,
        .dtype_b = 1 + q->format,
        .pack_group = quantise_fixed_group(q) ? quantise_fixed_group(q) : PACKED_DEPTH,
    };
}

struct part_shape quantise_shape(const struct quantise *q, enum quantise_part part)
{
    const struct part_shape absent = {.element_bytes = 1};
    bool is_4_bit = gemm_is_4_bit(q->format);
    bool packs = q->action == ACTION_PACK;
    struct gemm product = quantise_product(q);
    int scale_bytes = q->format == GEMM_INT4 ? 2 : is_4_bit ? 1 : (int)sizeof(float);
    switch (part) {
    case PART_VALUES:
        return packs ? absent
                     : (struct part_shape){{q->rows, q->columns},
                                           gemm_element_bytes(q->dtype),
                                           q->action == ACTION_DEQUANTISE};
    case PART_CODES:
        return (struct part_shape){
            {q->rows, ceil_div(q->columns, is_4_bit ? 2 : 1)}, 1, q->action == ACTION_QUANTISE};
    case PART_SCALES:
        return (struct part_shape){extent_of_scales(q), scale_bytes, quantise_computes_scales(q)};
    case PART_ZERO_POINTS:
        return q->zero_points
                   ? (struct part_shape){extent_of_scales(q), 1, quantise_computes_scales(q)}
                   : absent;
    case PART_TENSOR_SCALE:
        return (struct part_shape){{q->tensor_scale != TENSOR_SCALE_NONE, 1},
                                   sizeof(float),
                                   q->tensor_scale == TENSOR_SCALE_COMPUTED};
    default:
        return packs ? (struct part_shape){{1, gemm_packed_bytes(&product)}, 1, true} : absent;
    }
}

int64_t quantise_bytes(const struct quantise *q, enum quantise_part part)
{
    struct part_shape shape = quantise_shape(q, part);
    return q->batch * shape.extent.rows * shape.extent.columns * shape.element_bytes;
}

static struct quantise_matrix without_gaps(const struct quantise *q, enum quantise_part part)
{
    struct extent extent = quantise_shape(q, part).extent;
    return (struct quantise_matrix){NULL, extent.columns, extent.rows * extent.columns};
}

struct quantise_call quantise_call_for(const struct quantise *q)
{
    struct extent scales = extent_of_scales(q);
    return (struct quantise_call){
        .rows = q->rows,
        .columns = q->columns,
        .batch = q->batch,
        .group = group_of(q),
        .scale_rows = scales.rows,
        .scale_columns = scales.columns,
        .values = without_gaps(q, PART_VALUES),
        .codes = without_gaps(q, PART_CODES),
        .scales = without_gaps(q, PART_SCALES),
        .packed = without_gaps(q, PART_PACKED),
        .header = q->action == ACTION_PACK ? header_for(q) : (struct packed_header){.format = 0},
    };
}
