/* A GEMM problem's canonical form, and the checks on one that was read from text. */
#include <inttypes.h>

#include "host/gemm/gemm.h"

static int64_t swap_bits(int64_t value, int first, int second)
{
    return (value & first ? second : 0) | (value & second ? first : 0);
}

/* D's transpose is op(B)'s times op(A)'s, and that is how column-major matrices lie. */
static void transpose(struct gemm *g)
{
    const struct gemm was = *g;
    g->m = was.n;
    g->n = was.m;
    g->trans = swap_bits(was.trans, GEMM_TRANS_A, GEMM_TRANS_B);
    g->broadcast = swap_bits(was.broadcast, GEMM_BROADCAST_A, GEMM_BROADCAST_B);
    g->align_a = was.align_b;
    g->align_b = was.align_a;
    g->scales[0] = was.scales[1];
    g->scales[1] = was.scales[0];
    if (was.dtype_b) {
        g->dtype = gemm_b_type(&was);
        g->dtype_b = 1 + was.dtype;
    }
    for (int i = 0; i < EPILOGUE_INPUTS; i++) {
        int per = gemm_input_of(g, i).per;
        if (per == PER_ROW || per == PER_COLUMN)
            g->inputs[i] += PER_ROW + PER_COLUMN - 2 * per;
    }
    g->transposed = !was.transposed;
    g->column_major = 0;
}

static void simplify_quantised(struct gemm *g)
{
    if (g->k == 0) {
        g->dtype = gemm_out_type(g) == GEMM_I32 ? GEMM_I8 : GEMM_BF16;
        g->dtype_b = g->scales[0] = g->scales[1] = g->fast_sums = 0;
    }
    if (gemm_b_type(g) != GEMM_INT4)
        g->pack_group = 0;
    else if (g->pack_group == 0 || g->pack_group > PACKED_DEPTH)
        g->pack_group = PACKED_DEPTH;
    /* Such sums are rounded as each kernel sees fit. */
    if (g->reproducible)
        g->fast_sums = 0;
}

void gemm_make_row_major(struct gemm *g)
{
    if (g->column_major)
        transpose(g);
    if (gemm_is_quantised(g))
        simplify_quantised(g);
    /* Its three partial products cannot be summed in one order by every variant. */
    if (g->reproducible && g->dtype == GEMM_TF32X3)
        g->dtype = GEMM_F32;
    if (g->k == 0) {
        /* A, B and alpha are not read, so nothing about them matters. */
        g->trans = GEMM_TRANS_B;
        g->align_a = g->align_b = gemm_alignment(0);
        g->device_scalars &= g->reads_c;
    }
    if (g->k == 0 || g->batch == 1)
        g->broadcast = 0;
    if (g->grouped)
        g->broadcast |= GEMM_BROADCAST_A;
    if (!g->epilogue)
        g->transposed = 0;
    if (gemm_out_type(g) == gemm_usual_out(g->dtype))
        g->out = 0;
    for (int i = 0; i < EPILOGUE_INPUTS; i++)
        if (g->inputs[i])
            gemm_set_input(g, i, gemm_input_of(g, i));
}

static status check_sizes(const struct gemm *g)
{
    const char *empty = g->m == 0 ? "m" : g->n == 0 ? "n" : g->batch == 0 ? "batch" : NULL;
    if (empty)
        return FAIL(STATUS_INVALID, "%s is 0, so there is nothing to compute", empty);
    return gemm_check_pairs(g);
}

status gemm_check_pairs(const struct gemm *g)
{
    int64_t length = g->column_major ? g->m : g->n;
    if (g->gated && length % 2 != 0)
        return FAIL(STATUS_INVALID, "%s is %" PRId64 ", but must be even when gated is set",
                    g->column_major ? "m" : "n", length);
    return STATUS_OK;
}

status gemm_check_mix(const struct gemm *g, const char *name, enum gemm_dtype dtype)
{
    if ((dtype == GEMM_F64) == (g->dtype == GEMM_F64))
        return STATUS_OK;
    return FAIL(STATUS_UNSUPPORTED, "%s is %s but A and B are %s: f64 goes only with f64", name,
                dtype == GEMM_F64 ? "f64" : "not f64", dtype == GEMM_F64 ? "not" : "f64");
}

static status check_inputs(const struct gemm *g)
{
    const struct field *fields =
        &gemm_operation.fields[offsetof(struct gemm, inputs) / sizeof(int64_t)];
    for (int i = 0; i < EPILOGUE_INPUTS; i++) {
        TRY(gemm_check_mix(g, fields[i].name, gemm_input_of(g, i).dtype));
        if (g->inputs[i] && i >= INPUT_EXTRA && !g->epilogue)
            return FAIL(STATUS_INVALID, "%s is given, but there is no epilogue to read it",
                        fields[i].name);
    }
    return STATUS_OK;
}

static status check_alignment(const char *name, int64_t bytes, int element_bytes)
{
    if (bytes != 0 && (bytes < element_bytes || (bytes & (bytes - 1)) != 0))
        return FAIL(STATUS_INVALID, "%s is %" PRId64 ", but must be a power of two from %d up",
                    name, bytes, element_bytes);
    return STATUS_OK;
}

/* To which an operand's rows are aligned at the least. */
static int grain_of(int64_t dtype)
{
    return gemm_is_4_bit(dtype) ? (int)gemm_alignment(0) : gemm_element_bytes(dtype);
}

static status check_alignments(const struct gemm *g)
{
    struct gemm_input residual = gemm_input_of(g, INPUT_RESIDUAL);
    int narrowest = gemm_element_bytes(gemm_out_type(g));
    if (residual.per == PER_ELEMENT && gemm_element_bytes(residual.dtype) < narrowest)
        narrowest = gemm_element_bytes(residual.dtype);
    TRY(check_alignment("align_a", g->align_a, grain_of(g->dtype)));
    TRY(check_alignment("align_b", g->align_b, grain_of(gemm_b_type(g))));
    return check_alignment("align_c", g->align_c, narrowest);
}

/* Lowers `*alignment` to the class of so many such matrices, packed. */
static status pack(struct extent extent, int64_t copies, int64_t dtype, int64_t *alignment)
{
    int element_bytes = gemm_element_bytes(dtype);
    if (!gemm_addressable(extent.rows, extent.columns, element_bytes))
        return FAIL(STATUS_INVALID, "a %" PRId64 " x %" PRId64 " matrix is too large to address",
                    extent.rows, extent.columns);
    int64_t stride = extent.rows * extent.columns;
    if (!gemm_addressable(copies, stride, element_bytes))
        return FAIL(STATUS_INVALID,
                    "a batch of %" PRId64 " matrices of %" PRId64 " x %" PRId64
                    " is too large to address",
                    copies, extent.rows, extent.columns);
    *alignment = gemm_alignment((uint64_t)(*alignment | extent.columns * element_bytes));
    if (copies > 1)
        *alignment = gemm_alignment_with_step(*alignment, (uint64_t)(stride * element_bytes));
    return STATUS_OK;
}

status gemm_check_packed_size(const struct gemm *g)
{
    if (gemm_addressable(g->n / PACKED_LINES + 1, g->k / PACKED_DEPTH + 1,
                         gemm_packed_block_bytes(g)) &&
        gemm_addressable(gemm_copies(g, GEMM_BROADCAST_B), gemm_packed_bytes(g), 1))
        return STATUS_OK;
    return FAIL(STATUS_INVALID,
                "packed weights of %" PRId64 " x %" PRId64 ", in a batch of %" PRId64
                ", are too large to address",
                g->n, g->k, g->batch);
}

static status settle_alignments(struct gemm *g)
{
    int64_t a = 0;
    int64_t b = gemm_alignment(0);
    int64_t c = 0;
    struct extent out = {g->m, gemm_out_columns(g)};
    struct gemm_input residual = gemm_input_of(g, INPUT_RESIDUAL);
    TRY(pack(gemm_extent_a(g), gemm_copies(g, GEMM_BROADCAST_A), g->dtype, &a));
    if (gemm_is_packed(g))
        TRY(gemm_check_packed_size(g));
    else
        TRY(pack(gemm_extent_b(g), gemm_copies(g, GEMM_BROADCAST_B), g->dtype, &b));
    TRY(pack(out, gemm_out_copies(g), gemm_out_type(g), &c));
    if (g->reads_c)
        TRY(pack((struct extent){g->m, g->n}, gemm_out_copies(g), gemm_out_type(g), &c));
    if (residual.per == PER_ELEMENT)
        TRY(pack(out, gemm_out_copies(g), residual.dtype, &c));
    g->align_a = g->align_a ? gemm_alignment((uint64_t)g->align_a) : a;
    g->align_b = g->align_b ? gemm_alignment((uint64_t)g->align_b) : b;
    g->align_c = g->align_c ? gemm_alignment((uint64_t)g->align_c) : c;
    return STATUS_OK;
}

/* Fills in the types that a text leaves out. A 4-bit type alone is the weights', beside bf16. */
static void complete_types(struct gemm *g)
{
    if (g->dtype_b == 1 + g->dtype && !gemm_is_4_bit(g->dtype))
        g->dtype_b = 0;
    if (gemm_is_4_bit(g->dtype) && !g->dtype_b) {
        g->dtype_b = 1 + (g->column_major ? GEMM_BF16 : g->dtype);
        g->dtype = g->column_major ? g->dtype : GEMM_BF16;
    }
    if (!g->out)
        g->out = 1 + gemm_usual_out(gemm_is_4_bit(g->dtype) ? gemm_b_type(g) : g->dtype);
}

status gemm_settle(struct problem *problem)
{
    struct gemm g = gemm_of(problem);
    TRY(check_sizes(&g));
    complete_types(&g);
    TRY(gemm_check_kinds(&g));
    TRY(gemm_check_mix(&g, "out", gemm_out_type(&g)));
    TRY(check_inputs(&g));
    TRY(check_alignments(&g));
    gemm_make_row_major(&g);
    TRY(settle_alignments(&g));
    *problem = gemm_problem(&g);
    return STATUS_OK;
}
