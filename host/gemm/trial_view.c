#include "host/gemm/trial_view.h"

#include <math.h>

#include "jit/numbers.h"

static const int trial_types[] = {
    [GEMM_F32] = TRIAL_F32, [GEMM_F16] = TRIAL_F16,   [GEMM_BF16] = TRIAL_BF16,
    [GEMM_F64] = TRIAL_F64, [GEMM_E4M3] = TRIAL_E4M3, [GEMM_E5M2] = TRIAL_E5M2,
    [GEMM_I8] = TRIAL_I8,   [GEMM_I32] = TRIAL_I32,
};

struct trial_span view_span(const struct set_layout *layout, int index, CUdeviceptr pool)
{
    const struct set_place *place = &layout->places[index];
    return (struct trial_span){(char *)pool, place->start,
                               (place->end - place->start) / gemm_element_bytes(place->dtype),
                               trial_types[place->dtype], index >= SET_SCALES};
}

/* `across` says that the matrix lies transposed. */
static struct trial_matrix describe(struct gemm_matrix matrix, int64_t dtype, bool across)
{
    return (struct trial_matrix){matrix.data, matrix.stride, across ? 1 : matrix.ld,
                                 across ? matrix.ld : 1, trial_types[gemm_storage(dtype)]};
}

static struct trial_matrix describe_input(const struct gemm *g, const struct gemm_operands *set,
                                          int index)
{
    struct gemm_input input = gemm_input_of(g, index);
    struct trial_matrix matrix = describe(set->inputs[index], input.dtype, false);
    if (input.per != PER_ELEMENT) {
        matrix.row_stride = input.per == PER_ROW;
        matrix.column_stride = input.per == PER_COLUMN;
    }
    return matrix;
}

static void describe_scales(int64_t per, struct gemm_matrix scales, struct trial_operand *operand)
{
    operand->scales = describe(scales, GEMM_F32, false);
    operand->line_bits = per == SCALE_128X128 ? ilogb(SCALE_BLOCK) : 0;
    if (per < SCALE_1X128) {
        operand->scales.row_stride = per == SCALE_LINE;
        operand->scales.column_stride = 0;
    }
}

static struct trial_operand describe_b(const struct gemm *g, struct gemm_matrix b)
{
    static const int packings[] = {
        [GEMM_INT4] = TRIAL_INT4, [GEMM_NVFP4] = TRIAL_NVFP4, [GEMM_MXFP4] = TRIAL_MXFP4};
    if (!gemm_is_packed(g))
        return (struct trial_operand){.values = describe(b, gemm_b_type(g), gemm_b_across(g))};
    int64_t block_bytes = gemm_packed_block_bytes(g);
    return (struct trial_operand){
        .values = {(const char *)b.data + PACKED_HEADER_BYTES, b.stride,
                   ceil_div(g->k, PACKED_DEPTH) * block_bytes, block_bytes, trial_types[g->dtype]},
        .packing = packings[gemm_b_type(g)],
        .group_bits = ilogb(gemm_packed_group(g)),
    };
}

void view_call(const struct gemm *g, const struct gemm_operands *set,
               struct trial_arguments *arguments)
{
    static const int activations[] = {
        [ACTIVATION_NONE] = TRIAL_IDENTITY,       [ACTIVATION_RELU] = TRIAL_RELU,
        [ACTIVATION_GELU] = TRIAL_GELU,           [ACTIVATION_SILU] = TRIAL_SILU,
        [ACTIVATION_GELU_TANH] = TRIAL_GELU_TANH,
    };
    const struct gemm_matrix a = {set->a, set->lda, set->stride_a};
    const struct gemm_matrix b = {set->b, set->ldb, set->stride_b};
    const struct gemm_matrix c = {g->reads_c ? set->c : NULL, set->ldc, set->stride_c};
    const struct gemm_matrix d = {set->d, set->ldd, set->stride_d};
    arguments->a = (struct trial_operand){.values = describe(a, g->dtype, gemm_a_across(g))};
    arguments->b = describe_b(g, b);
    describe_scales(g->scales[0], set->scales[0], &arguments->a);
    describe_scales(g->scales[1], set->scales[1], &arguments->b);
    arguments->c = describe(c, gemm_out_type(g), false);
    arguments->d = describe(d, gemm_out_type(g), false);
    arguments->bias = describe_input(g, set, INPUT_BIAS);
    arguments->residual = describe_input(g, set, INPUT_RESIDUAL);
    arguments->m = g->m;
    arguments->n = g->n;
    arguments->k = g->k;
    arguments->activation = activations[g->activation];
    arguments->gated = (int)g->gated;
    arguments->poisons = c.data != d.data;
}
