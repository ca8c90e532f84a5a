/* Which types, scales and layouts go together in a quantised or a grouped product. Calls and texts
 * share these rules, so a problem is still in its author's layout, and so are the messages. */
#include <inttypes.h>

#include "host/gemm/gemm.h"

static const char *type_name(int64_t dtype)
{
    return gemm_operation.fields[offsetof(struct gemm, dtype) / sizeof(int64_t)].words[dtype];
}

static bool is_16_bit(int64_t dtype)
{
    return dtype == GEMM_F16 || dtype == GEMM_BF16;
}

static status check_types(const struct gemm *g)
{
    int64_t a = g->dtype;
    int64_t b = gemm_b_type(g);
    if (!gemm_is_4_bit(a) && !gemm_is_4_bit(b)) {
        if (a == b || (gemm_is_fp8(a) && gemm_is_fp8(b)))
            return STATUS_OK;
        return FAIL(STATUS_UNSUPPORTED,
                    "A is %s and B is %s, but only FP8 types, or 4-bit weights, may differ",
                    type_name(a), type_name(b));
    }
    if (!is_16_bit(a) && !is_16_bit(b))
        return FAIL(STATUS_UNSUPPORTED, "A is %s and B is %s, but 4-bit weights need f16 or bf16",
                    type_name(a), type_name(b));
    if (gemm_is_4_bit(g->column_major ? b : a))
        return FAIL(STATUS_UNSUPPORTED,
                    "%s is %s, but 4-bit weights are B in a row-major product and A in a "
                    "column-major one",
                    g->column_major ? "B" : "A", type_name(g->column_major ? b : a));
    return STATUS_OK;
}

/* `weights` is the type that is B's in row-major order. */
static status check_pack_group(const struct gemm *g, int64_t weights)
{
    int64_t group = g->pack_group;
    if (group == 0)
        return STATUS_OK;
    if (!gemm_is_4_bit(weights))
        return FAIL(STATUS_INVALID, "pack_group is %" PRId64 ", but no operand is 4-bit", group);
    if (weights == GEMM_INT4) {
        if (group == 32 || group == 64 || (group > 0 && group % PACKED_DEPTH == 0))
            return STATUS_OK;
        return FAIL(STATUS_INVALID,
                    "pack_group is %" PRId64 ", but must be 32, 64 or a multiple of 128", group);
    }
    int own = weights == GEMM_NVFP4 ? NVFP4_GROUP : MXFP4_GROUP;
    if (group == own)
        return STATUS_OK;
    return FAIL(STATUS_INVALID, "pack_group is %" PRId64 ", but %s has groups of %d", group,
                type_name(weights), own);
}

static status check_scales(const struct gemm *g, int64_t weights, bool quantised)
{
    int64_t a = g->scales[0];
    int64_t b = g->scales[1];
    if (!quantised && (a || b))
        return FAIL(STATUS_UNSUPPORTED,
                    "%s is given, but only FP8, INT8 and 4-bit products have scales",
                    a ? "scale_a" : "scale_b");
    if (g->fast_sums && !gemm_is_fp8(weights))
        return FAIL(STATUS_UNSUPPORTED, "fast sums are asked for, but only FP8 products have them");
    if (a < SCALE_1X128 && b < SCALE_1X128)
        return STATUS_OK;
    if (!gemm_is_fp8(weights))
        return FAIL(STATUS_UNSUPPORTED, "%s is by blocks, but only FP8 products have such scales",
                    a >= SCALE_1X128 ? "scale_a" : "scale_b");
    if (a + b != SCALE_1X128 + SCALE_128X128)
        return FAIL(STATUS_UNSUPPORTED,
                    "with block scales, one of scale_a and scale_b must be 1x128 and the other "
                    "128x128");
    if (g->fast_sums)
        return FAIL(STATUS_UNSUPPORTED, "fast sums do not go with block scales");
    return STATUS_OK;
}

/* The first thing that would be done to a sum in floating point, or NULL. */
static const char *floating_feature(const struct gemm *g)
{
    const struct {
        int64_t given;
        const char *name;
    } features[] = {
        {g->scales[0], "scale_a"},       {g->scales[1], "scale_b"},
        {g->inputs[INPUT_BIAS], "bias"}, {g->inputs[INPUT_RESIDUAL], "residual"},
        {g->activation, "activation"},   {g->gated, "gated"},
        {g->epilogue, "epilogue"},       {g->device_scalars, "alpha or beta on the device"},
    };
    for (int i = 0; i < COUNT_OF(features); i++)
        if (features[i].given)
            return features[i].name;
    return NULL;
}

static status check_integer_output(const struct gemm *g)
{
    if (g->dtype != GEMM_I8)
        return FAIL(STATUS_UNSUPPORTED, "D is i32, which goes only with i8 A and B");
    const char *feature = floating_feature(g);
    if (feature)
        return FAIL(STATUS_UNSUPPORTED,
                    "D is i32, which takes no %s: make the output f32, f16 or bf16", feature);
    return STATUS_OK;
}

static status check_grouped(const struct gemm *g)
{
    if (g->column_major || gemm_a_across(g))
        return FAIL(STATUS_UNSUPPORTED,
                    "a grouped product must be row-major, with A not transposed");
    if (g->m > INT32_MAX || g->batch > INT32_MAX)
        return FAIL(STATUS_UNSUPPORTED,
                    "%s is %" PRId64 ", but must be below 2^31 in a grouped product",
                    g->m > INT32_MAX ? "m" : "batch", max64(g->m, g->batch));
    if (g->scales[0] == SCALE_128X128)
        return FAIL(STATUS_UNSUPPORTED,
                    "scale_a is 128x128, but must be 1x128 in a grouped product, whose groups "
                    "start at any row");
    return STATUS_OK;
}

status gemm_check_kinds(const struct gemm *g)
{
    int64_t weights = g->column_major ? g->dtype : gemm_b_type(g);
    bool quantised = gemm_is_4_bit(weights) || gemm_element_bytes(weights) == 1;
    TRY(check_types(g));
    TRY(check_pack_group(g, weights));
    TRY(check_scales(g, weights, quantised));
    if (gemm_out_type(g) == GEMM_I32)
        TRY(check_integer_output(g));
    if (g->grouped)
        TRY(check_grouped(g));
    if (quantised && g->trans != (g->column_major ? GEMM_TRANS_A : GEMM_TRANS_B))
        return FAIL(STATUS_UNSUPPORTED,
                    "%s needs k to run along memory in A and B: row-major with only B transposed "
                    "(nt), or column-major with only A transposed (tn)",
                    type_name(weights));
    return STATUS_OK;
}
