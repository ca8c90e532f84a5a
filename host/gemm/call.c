/* jit_gemm: its arguments' checks, and their canonical form. */
#include <inttypes.h>

#include "autotune/dispatch.h"
#include "host/gemm/gemm.h"
#include "jit/numbers.h"

/* A tensor map cannot hold a pitch of this many bytes. Such a matrix gets an alignment class that
 * the TMA families decline. */
static const uint64_t tma_pitch_limit = 1ULL << 40;
enum { ALIGNMENT_WITHOUT_TMA = 8 };

/* One of the call's matrices, as lines of consecutive elements: rows, or columns. */
struct matrix {
    char name, argument;
    const void *data;
    int64_t lines, line_length, ld;
    bool used;
};

static status check_transpose(const char *name, jit_transpose value)
{
    if (value == JIT_NO_TRANS || value == JIT_TRANS || value == JIT_CONJ_TRANS)
        return STATUS_OK;
    return FAIL(STATUS_INVALID, "%s is %d, but must be JIT_NO_TRANS, JIT_TRANS or JIT_CONJ_TRANS",
                name, (int)value);
}

static status check_size(const char *name, int64_t size)
{
    if (size >= 0)
        return STATUS_OK;
    return FAIL(STATUS_INVALID, "%s is %" PRId64 ", but cannot be negative", name, size);
}

static status check_scalars(const struct gemm_call *call)
{
    if (call->layout != JIT_ROW_MAJOR && call->layout != JIT_COL_MAJOR)
        return FAIL(STATUS_INVALID, "layout is %d, but must be JIT_ROW_MAJOR or JIT_COL_MAJOR",
                    (int)call->layout);
    TRY(check_transpose("trans_a", call->trans_a));
    TRY(check_transpose("trans_b", call->trans_b));
    TRY(check_size("m", call->m));
    TRY(check_size("n", call->n));
    TRY(check_size("k", call->k));
    if (call->dtype < JIT_F32 || call->dtype > JIT_F64)
        return FAIL(STATUS_INVALID,
                    "dtype is %d, but must be JIT_F32, JIT_TF32, JIT_F16, JIT_BF16 or JIT_F64",
                    (int)call->dtype);
    return STATUS_OK;
}

static status check_matrix(const struct matrix *matrix, const char *lines, int element_bytes,
                           int64_t *alignment)
{
    if (matrix->ld < matrix->line_length)
        return FAIL(STATUS_INVALID, "ld%c is %" PRId64 " but %c's %s hold %" PRId64 " elements",
                    matrix->argument, matrix->ld, matrix->name, lines, matrix->line_length);
    if (!matrix->used)
        return STATUS_OK;
    if (!matrix->data)
        return FAIL(STATUS_INVALID, "%c is NULL", matrix->argument);
    uintptr_t address = (uintptr_t)matrix->data;
    if (address & (uintptr_t)(element_bytes - 1))
        return FAIL(STATUS_INVALID, "%c is %p, which is not aligned to its %d-byte elements",
                    matrix->argument, matrix->data, element_bytes);
    /* The pitch after the last line is never walked. */
    if (!gemm_addressable(matrix->lines - 1, matrix->ld, element_bytes) ||
        !gemm_addressable(1, matrix->line_length, element_bytes))
        return FAIL(STATUS_INVALID,
                    "%c is too large to address: it has %" PRId64 " %s and ld%c is %" PRId64,
                    matrix->name, matrix->lines, lines, matrix->argument, matrix->ld);
    uint64_t pitch = (uint64_t)matrix->ld * (uint64_t)element_bytes;
    *alignment = gemm_alignment(address | pitch);
    if (matrix->lines > 1 && pitch >= tma_pitch_limit)
        *alignment = min64(*alignment, ALIGNMENT_WITHOUT_TMA);
    return STATUS_OK;
}

static status check_matrices(const struct gemm_operands *operands, bool reads_inputs, bool writes_c,
                             struct gemm *g)
{
    struct extent a = gemm_extent_a(g);
    struct extent b = gemm_extent_b(g);
    struct matrix matrices[] = {
        {'A', 'a', operands->a, a.rows, a.columns, operands->lda, reads_inputs},
        {'B', 'b', operands->b, b.rows, b.columns, operands->ldb, reads_inputs},
        {'C', 'c', operands->c, g->m, g->n, operands->ldc, writes_c},
    };
    int64_t *alignments[] = {&g->align_a, &g->align_b, &g->align_c};
    for (int i = 0; i < COUNT_OF(matrices); i++) {
        struct matrix *matrix = &matrices[i];
        if (g->column_major) {
            int64_t rows = matrix->lines;
            matrix->lines = matrix->line_length;
            matrix->line_length = rows;
        }
        TRY(check_matrix(matrix, g->column_major ? "columns" : "rows", gemm_element_bytes(g->dtype),
                         alignments[i]));
    }
    return STATUS_OK;
}

status gemm_canonical(const struct gemm_call *call, struct problem *problem,
                      struct gemm_operands *operands, bool *needed)
{
    static const enum gemm_dtype dtypes[] = {
        [JIT_F32] = GEMM_F32,   [JIT_TF32] = GEMM_TF32, [JIT_F16] = GEMM_F16,
        [JIT_BF16] = GEMM_BF16, [JIT_F64] = GEMM_F64,
    };
    TRY(check_scalars(call));
    *operands = call->operands;
    operands->d = operands->c;
    operands->ldd = operands->ldc;
    struct gemm g = {
        .m = call->m,
        .n = call->n,
        .k = call->k,
        .dtype = dtypes[call->dtype],
        .trans = (call->trans_a != JIT_NO_TRANS ? GEMM_TRANS_A : 0) |
                 (call->trans_b != JIT_NO_TRANS ? GEMM_TRANS_B : 0),
        .reads_c = operands->beta != 0,
        .column_major = call->layout == JIT_COL_MAJOR,
        .batch = 1,
    };
    bool has_product = g.k > 0 && operands->alpha != 0;
    *needed = g.m > 0 && g.n > 0 && (has_product || operands->beta != 1);
    TRY(check_matrices(operands, *needed && has_product, *needed, &g));

    if (!has_product) {
        g.k = 0;
        operands->alpha = 0; /* an infinite one times the empty sum would be NaN */
    }
    if (g.column_major) {
        operands->a = call->operands.b;
        operands->lda = call->operands.ldb;
        operands->b = call->operands.a;
        operands->ldb = call->operands.lda;
    }
    gemm_make_row_major(&g);
    *problem = gemm_problem(&g);
    return STATUS_OK;
}

jit_status jit_gemm(jit_layout layout, jit_transpose trans_a, jit_transpose trans_b, int64_t m,
                    int64_t n, int64_t k, double alpha, const void *a, int64_t lda, const void *b,
                    int64_t ldb, double beta, void *c, int64_t ldc, jit_dtype dtype,
                    struct CUstream_st *stream)
{
    const struct gemm_call call = {
        layout, trans_a, trans_b, m, n, k, dtype, {a, b, c, lda, ldb, ldc, alpha, beta},
    };
    struct problem problem;
    struct gemm_operands operands;
    bool needed = false;
    status outcome = gemm_canonical(&call, &problem, &operands, &needed);
    if (outcome == STATUS_OK && needed)
        outcome = dispatch(&problem, &operands, stream);
    return (jit_status)outcome;
}
