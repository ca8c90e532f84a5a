/* GEMM as the tuner sees it: its fields, its canonical form and its families. */
#include <assert.h>
#include <inttypes.h>

#include "host/gemm/gemm.h"
#include "jit/numbers.h"

static const char *const dtype_words[] = {"f32", "tf32", "f16", "bf16", "f64", "tf32x3", NULL};
static const char *const trans_words[] = {"nn", "nt", "tn", "tt", NULL};
static const char *const layout_words[] = {"row", "col", NULL};

/* In the order of struct gemm. */
static const struct field fields[] = {
    {.name = "m", .kind = FIELD_SIZE},
    {.name = "n", .kind = FIELD_SIZE},
    {.name = "k", .kind = FIELD_SIZE},
    {"dtype", FIELD_WORD, GEMM_BF16, dtype_words, .always_shown = true},
    {"trans", FIELD_WORD, GEMM_TRANS_B, trans_words, .always_shown = true},
    {.name = "beta", .kind = FIELD_FLAG},
    {.name = "layout", .kind = FIELD_WORD, .words = layout_words},
    {.name = "align_a", .kind = FIELD_NUMBER},
    {.name = "align_b", .kind = FIELD_NUMBER},
    {.name = "align_c", .kind = FIELD_NUMBER},
    {.name = "batch", .kind = FIELD_NUMBER, .fallback = 1},
    {.name = "broadcast", .kind = FIELD_NUMBER},
    {.name = "out", .kind = FIELD_NUMBER},
    {.name = "device_scalars", .kind = FIELD_NUMBER},
    {.name = "sms", .kind = FIELD_NUMBER},
    {.name = "activation", .kind = FIELD_NUMBER},
    {.name = "gated", .kind = FIELD_NUMBER},
    {.name = "bias", .kind = FIELD_NUMBER},
    {.name = "residual", .kind = FIELD_NUMBER},
    {.name = "in0", .kind = FIELD_NUMBER},
    {.name = "in1", .kind = FIELD_NUMBER},
    {.name = "in2", .kind = FIELD_NUMBER},
    {.name = "in3", .kind = FIELD_NUMBER},
    {.name = "epilogue", .kind = FIELD_NUMBER},
    {.name = "transposed", .kind = FIELD_NUMBER},
};
static_assert(sizeof(struct gemm) == COUNT_OF(fields) * sizeof(int64_t), "a field for each member");
static_assert(COUNT_OF(fields) <= PROBLEM_FIELDS, "the fields fit in a problem");

static const struct family *const families[] = {&gemm_persistent, &gemm_split, &gemm_skinny,
                                                &gemm_tiny, &gemm_plain};

void gemm_make_row_major(struct gemm *g)
{
    if (g->column_major) {
        /* C's transpose is op(B)'s times op(A)'s, and that is how column-major matrices lie. */
        struct gemm was = *g;
        g->m = was.n;
        g->n = was.m;
        g->trans = (was.trans & GEMM_TRANS_A ? GEMM_TRANS_B : 0) |
                   (was.trans & GEMM_TRANS_B ? GEMM_TRANS_A : 0);
        g->align_a = was.align_b;
        g->align_b = was.align_a;
        g->column_major = 0;
    }
    if (g->k == 0) {
        /* A and B are not read, so nothing about them matters. */
        g->trans = GEMM_TRANS_B;
        g->align_a = g->align_b = gemm_alignment(0);
    }
}

static status check_alignment(const char *name, int64_t bytes, int element_bytes)
{
    if (bytes != 0 && (bytes < element_bytes || (bytes & (bytes - 1)) != 0))
        return FAIL(STATUS_INVALID, "%s is %" PRId64 ", but must be a power of two from %d up",
                    name, bytes, element_bytes);
    return STATUS_OK;
}

static status settle_matrix(struct extent extent, int element_bytes, int64_t *alignment)
{
    if (!gemm_addressable(extent.rows, extent.columns, element_bytes))
        return FAIL(STATUS_INVALID, "a %" PRId64 " x %" PRId64 " matrix is too large to address",
                    extent.rows, extent.columns);
    *alignment =
        gemm_alignment((uint64_t)(*alignment ? *alignment : extent.columns * element_bytes));
    return STATUS_OK;
}

static status settle(struct problem *problem)
{
    struct gemm g = gemm_of(problem);
    int element_bytes = gemm_element_bytes(g.dtype);
    if (g.m == 0 || g.n == 0)
        return FAIL(STATUS_INVALID, "%s is 0, so there is nothing to compute", g.m ? "n" : "m");
    TRY(check_alignment("align_a", g.align_a, element_bytes));
    TRY(check_alignment("align_b", g.align_b, element_bytes));
    TRY(check_alignment("align_c", g.align_c, element_bytes));
    gemm_make_row_major(&g);
    TRY(settle_matrix(gemm_extent_a(&g), element_bytes, &g.align_a));
    TRY(settle_matrix(gemm_extent_b(&g), element_bytes, &g.align_b));
    TRY(settle_matrix((struct extent){g.m, g.n}, element_bytes, &g.align_c));
    *problem = gemm_problem(&g);
    return STATUS_OK;
}

static double flops(const struct problem *problem)
{
    struct gemm g = gemm_of(problem);
    return 2.0 * (double)g.m * (double)g.n * (double)g.k;
}

static double bytes(const struct problem *problem)
{
    struct gemm g = gemm_of(problem);
    return gemm_bytes(&g);
}

const struct operation gemm_operation = {
    .name = "gemm",
    .fields = fields,
    .field_count = COUNT_OF(fields),
    .families = families,
    .family_count = COUNT_OF(families),
    .settle = settle,
    .flops = flops,
    .bytes = bytes,
    .trial_recipe = gemm_trial_recipe,
    .trial_open = gemm_trial_open,
    .trial_reset = gemm_trial_reset,
    .trial_judge = gemm_trial_judge,
};
