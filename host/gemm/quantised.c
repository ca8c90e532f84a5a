/* The arguments that only a quantised call has: scales, and packed weights. */
#include <inttypes.h>

#include "host/gemm/reading.h"

static const struct matrix_names scale_names[] = {{"scale_a", MEMBERS_OF("scale_a")},
                                                  {"scale_b", MEMBERS_OF("scale_b")}};

static const jit_input *scale_at(const struct reading *reading, int operand)
{
    return operand ? &reading->added->scale_b : &reading->added->scale_a;
}

static status read_scale(const jit_input *scale, int operand, int64_t *mode)
{
    const struct matrix_names *names = &scale_names[operand];
    if (!scale->data)
        return STATUS_OK;
    if (scale->dtype != JIT_F32)
        return FAIL(STATUS_INVALID, "%s is %d, but must be JIT_F32", names->dtype,
                    (int)scale->dtype);
    if (scale->per == JIT_PER_MATRIX)
        *mode = SCALE_TENSOR;
    else if (scale->per == (operand ? JIT_PER_COLUMN : JIT_PER_ROW))
        *mode = SCALE_LINE;
    else if (scale->per == JIT_PER_1X128 || scale->per == JIT_PER_128X128)
        *mode = scale->per == JIT_PER_1X128 ? SCALE_1X128 : SCALE_128X128;
    else
        return FAIL(STATUS_INVALID,
                    "%s is %d, but must be JIT_PER_MATRIX, %s, JIT_PER_1X128 or JIT_PER_128X128",
                    names->per, (int)scale->per, operand ? "JIT_PER_COLUMN" : "JIT_PER_ROW");
    return STATUS_OK;
}

static status check_format(int64_t format, const struct gemm *g)
{
    bool packed = gemm_is_4_bit(g->dtype) || gemm_is_packed(g);
    if (packed && format != JIT_PACK_FORMAT)
        return FAIL(format > 0 ? STATUS_UNSUPPORTED : STATUS_INVALID,
                    "pack_format is %" PRId64 ", but this release reads only format %d", format,
                    JIT_PACK_FORMAT);
    if (!packed && format != 0)
        return FAIL(STATUS_INVALID, "pack_format is %" PRId64 ", but no operand is 4-bit", format);
    return STATUS_OK;
}

static status check_integer_scalars(const jit_gemm_args *args)
{
    bool alpha_fits = args->alpha == 0 || args->alpha == 1;
    if (alpha_fits && (args->beta == 0 || args->beta == 1))
        return STATUS_OK;
    return FAIL(STATUS_UNSUPPORTED, "%s is %g, but must be 0 or 1 when D is i32",
                alpha_fits ? "beta" : "alpha", alpha_fits ? args->beta : args->alpha);
}

status quantised_read(struct reading *reading)
{
    struct gemm *g = &reading->g;
    for (int i = 0; i < COUNT_OF(scale_names); i++)
        TRY(read_scale(scale_at(reading, i), i, &g->scales[i]));
    g->pack_group = reading->added->pack_group;
    TRY(gemm_check_kinds(g));
    TRY(check_format(reading->added->pack_format, g));
    return gemm_out_type(g) == GEMM_I32 ? check_integer_scalars(reading->args) : STATUS_OK;
}

static status check_weights(const jit_input *weights, const struct matrix_names *names,
                            const struct gemm *row_major)
{
    const int64_t alignment = gemm_alignment(0);
    if (!weights->data)
        return FAIL(STATUS_INVALID, "%s is NULL", names->data);
    if (gemm_alignment((uintptr_t)weights->data) != alignment)
        return FAIL(STATUS_INVALID, "%s is %p, but packed weights are aligned to %d bytes",
                    names->data, weights->data, (int)alignment);
    TRY(gemm_check_packed_size(row_major));
    int64_t stride = weights->stride;
    int64_t bytes = gemm_packed_bytes(row_major);
    if (row_major->batch == 1 || stride == 0)
        return STATUS_OK;
    if (stride < bytes || stride % alignment != 0)
        return FAIL(STATUS_INVALID,
                    "%s is %" PRId64 ", but must be 0, or a multiple of %d that is at least the "
                    "%" PRId64 " bytes of one packed matrix",
                    names->stride, stride, (int)alignment, bytes);
    if (!gemm_addressable(row_major->batch - 1, stride, 1))
        return FAIL(STATUS_INVALID,
                    "%s is too large to address: batch is %" PRId64 " and %s is %" PRId64,
                    names->matrix, row_major->batch, names->stride, stride);
    return STATUS_OK;
}

static status place_scales(const struct reading *reading, int operand, struct gemm_matrix *place)
{
    const struct gemm *g = &reading->g;
    const jit_input *scale = scale_at(reading, operand);
    struct extent extent = gemm_extent_scales(g, operand);
    bool by_blocks = gemm_has_block_scales(g);
    const struct matrix_argument matrix = {
        .names = &scale_names[operand],
        .place = {scale->data, by_blocks ? scale->ld : extent.columns, scale->stride},
        .extent = extent,
        .element_bytes = sizeof(float),
        .batch = g->batch,
        .used = reading->needed && reading->has_product,
    };
    int64_t unused = 0;
    if (matrix.used)
        *place = (struct gemm_matrix){scale->data, by_blocks ? scale->ld : 0,
                                      g->batch > 1 ? scale->stride : 0};
    return matrix_check(&matrix, &unused);
}

status quantised_place(const struct reading *reading, struct gemm_operands *operands)
{
    bool turned = reading->g.column_major;
    for (int i = 0; i < COUNT_OF(scale_names); i++)
        if (reading->g.scales[i])
            TRY(place_scales(reading, i, &operands->scales[i != turned]));
    if (!reading->added->pack_format)
        return STATUS_OK;
    operands->ldb = 0;
    if (!reading->needed || !reading->has_product) {
        operands->stride_b = 0;
        return STATUS_OK;
    }
    struct gemm row_major = reading->g;
    gemm_make_row_major(&row_major);
    return turned ? check_weights(&reading->args->a, &reading->names->a, &row_major)
                  : check_weights(&reading->args->b, &reading->names->b, &row_major);
}
