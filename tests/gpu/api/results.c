/* The BLAS contract. */
#include "tests.h"

#include <stdlib.h>

#include "expect.h"
#include "tests/support/random.h"

void every_type_works_in_both_layouts(void **state)
{
    (void)state;
    require_untuned();
    int failures = 0;
    for (jit_dtype dtype = JIT_F32; dtype <= DTYPE_TF32X3; dtype++) {
        /* The second call is the first one transposed, so one kernel serves both. */
        struct call call = call_linear(136, 200, 72);
        call.dtype = dtype;
        call.data = DATA_NORMAL;
        call.alpha = 1.1;
        call.beta = -0.7;
        failures += !call_is_right(&call, NULL);
        call.m = 200;
        call.n = 136;
        call.column_major = call.trans_a = true;
        call.trans_b = false;
        failures += !call_is_right(&call, NULL);
    }
    assert_int_equal(failures, 0);
}

/* A 3 x 3 C that holds `before` (poison if NULL), after a call with no A or B. */
static bool scales(const struct motif *before, int64_t k, double alpha, double beta, double after)
{
    gpu_watch("3x3x%d with alpha=%g, beta=%g and no A or B", (int)k, alpha, beta);
    struct matrix c;
    matrix_open(&c, &(struct matrix_shape){.dtype = JIT_F32, .rows = 3, .columns = 3}, before);
    assert_accepted(jit_gemm(JIT_ROW_MAJOR, JIT_NO_TRANS, JIT_NO_TRANS, 3, 3, k, alpha, NULL, 8,
                             NULL, 8, beta, matrix_at(&c, 0, 0), 3, JIT_F32, NULL));
    GPU(StreamSynchronize, NULL);
    bool right = matrix_holds(&c, MOTIF_OF(after), NULL);
    matrix_close(&c);
    return right;
}

void empty_sum_only_scales_c(void **state)
{
    (void)state;
    require_untuned();
    const struct motif *threes = MOTIF_OF(3);
    int failures = !scales(threes, 0, 1, 2, 6);
    failures += !scales(threes, 0, 1, 1, 3);
    failures += !scales(NULL, 0, 1, 0, 0);
    failures += !scales(threes, 8, 0, 2, 6);
    failures += !scales(NULL, 8, 0, 0, 0);
    assert_int_equal(failures, 0);
}

void empty_output_is_not_written(void **state)
{
    (void)state;
    require_untuned();
    const struct call calls[] = {call_linear(0, 3, 3), call_linear(3, 0, 3)};
    for (int i = 0; i < 2; i++) {
        struct product product;
        product_open(&product, &calls[i]);
        assert_true(product_queue(&product, NULL));
        GPU(StreamSynchronize, NULL);
        assert_true(matrix_is_untouched(&product.d));
        product_close(&product);
    }
}

/* The update of a blocked factorisation. C's rows end in the middle of a 16-byte piece.
 *
 *   C C . A
 *   C C . A
 *   . . . .
 *   B B . .     */
static bool updates_panel(jit_dtype dtype)
{
    enum { SIZE = 320, EDGE = 250, START = 256, DEPTH = SIZE - START };
    gpu_watch("panels of one %s matrix", element_name(dtype));
    struct random random = {settings_seed()};
    struct motif values = motif_make(SIZE, SIZE);
    for (int i = 0; i < SIZE * SIZE; i++)
        values.values[i] = (double)random_between(&random, -1, 1);
    struct matrix whole;
    matrix_open(&whole, &(struct matrix_shape){.dtype = dtype, .rows = SIZE, .columns = SIZE},
                &values);
    for (int i = 0; i < EDGE; i++)
        for (int l = START; l < SIZE; l++)
            for (int j = 0; j < EDGE; j++)
                *motif_at(&values, i, j) -= *motif_at(&values, i, l) * *motif_at(&values, l, j);

    assert_accepted(jit_gemm(JIT_ROW_MAJOR, JIT_NO_TRANS, JIT_NO_TRANS, EDGE, EDGE, DEPTH, -1,
                             matrix_at(&whole, 0, START), SIZE, matrix_at(&whole, START, 0), SIZE,
                             1, matrix_at(&whole, 0, 0), SIZE, dtype, NULL));
    GPU(StreamSynchronize, NULL);
    bool right = matrix_holds(&whole, &values, NULL);
    matrix_close(&whole);
    free(values.values);
    return right;
}

void operands_may_be_panels_of_one_matrix(void **state)
{
    (void)state;
    require_untuned();
    int failures = !updates_panel(JIT_BF16);
    failures += !updates_panel(JIT_F32);
    assert_int_equal(failures, 0);
}

/* The trailing matrix less the product of the panel below a diagonal block and the one beside it.
 */
static bool updates_trailing_matrix(int order, int start, int width)
{
    gpu_watch("the f64 update after columns %d to %d of %d", start, start + width - 1, order);
    struct random random = {settings_seed()};
    struct motif values = motif_make(order, order);
    for (int i = 0; i < order * order; i++)
        values.values[i] = (double)random_between(&random, -(1 << 20), 1 << 20);
    struct matrix whole;
    matrix_open(&whole, &(struct matrix_shape){JIT_F64, order, order, .by_columns = true}, &values);
    int rest = start + width;
    for (int i = rest; i < order; i++)
        for (int l = start; l < rest; l++)
            for (int j = rest; j < order; j++)
                *motif_at(&values, i, j) -= *motif_at(&values, i, l) * *motif_at(&values, l, j);

    assert_accepted(jit_gemm(JIT_COL_MAJOR, JIT_NO_TRANS, JIT_NO_TRANS, order - rest, order - rest,
                             width, -1, matrix_at(&whole, rest, start), order,
                             matrix_at(&whole, start, rest), order, 1,
                             matrix_at(&whole, rest, rest), order, JIT_F64, NULL));
    GPU(StreamSynchronize, NULL);
    bool right = matrix_holds(&whole, &values, NULL);
    matrix_close(&whole);
    free(values.values);
    return right;
}

/* The whole numbers are so large that only f64 sums them exactly. */
void f64_updates_of_a_blocked_lu_are_exact(void **state)
{
    static const int updates[][3] = {{1536, 0, 64},   {1536, 256, 256}, {1024, 128, 512},
                                     {1001, 64, 128}, {1000, 67, 67},   {514, 448, 64}};
    (void)state;
    require_untuned();
    int failures = 0;
    for (int i = 0; i < COUNT_OF(updates); i++)
        failures += !updates_trailing_matrix(updates[i][0], updates[i][1], updates[i][2]);
    assert_int_equal(failures, 0);
}

enum { HUGE_M = 65537, HUGE_N = 32768, HUGE_K = 16, HUGE_PERIOD = 251, HALF_BYTES = 2 };

/* Row i of C is all i mod HUGE_PERIOD, and the row after the last is still poison. */
static bool huge_row_is_right(CUdeviceptr c, int64_t row)
{
    static uint16_t bits[HUGE_N];
    GPU(MemcpyDtoH, bits, c + (size_t)row * sizeof bits, sizeof bits);
    uint64_t expected =
        row < HUGE_M ? element_encode(JIT_F16, (double)(row % HUGE_PERIOD)) : UINT16_MAX;
    for (int column = 0; column < HUGE_N; column++) {
        if (bits[column] != expected) {
            print_error("WRONG RESULT in %s\n    [%d][%d] is %g (%#x), expected %g\n",
                        gpu_watched(), (int)row, column, element_decode(JIT_F16, bits[column]),
                        bits[column], element_decode(JIT_F16, expected));
            return false;
        }
    }
    return true;
}

static bool huge_call_is_right(CUdeviceptr c, int64_t a_offset)
{
    static const int64_t rows[] = {0, 300, 32767, 32768, 65535, HUGE_M - 1, HUGE_M};
    gpu_watch("%dx%dx%d f16 nn with A at offset %d and C at %#llx", HUGE_M, HUGE_N, HUGE_K,
              (int)a_offset, c);
    struct motif counting = motif_make(HUGE_PERIOD, HUGE_K);
    for (int i = 0; i < HUGE_PERIOD; i++)
        *motif_at(&counting, i, 0) = i;
    struct matrix a;
    struct matrix b;
    matrix_open(&a, &(struct matrix_shape){JIT_F16, HUGE_M, HUGE_K, false, {0, a_offset}},
                &counting);
    matrix_open(&b, &(struct matrix_shape){JIT_F16, HUGE_K, HUGE_N, false, {0, 0}},
                &(struct motif){1, HUGE_K, 1, (double[HUGE_K]){1}});
    GPU(MemsetD8Async, c, POISON_BYTE, (size_t)(HUGE_M + 1) * HUGE_N * HALF_BYTES, NULL);
    assert_accepted(jit_gemm(JIT_ROW_MAJOR, JIT_NO_TRANS, JIT_NO_TRANS, HUGE_M, HUGE_N, HUGE_K, 1,
                             matrix_at(&a, 0, 0), HUGE_K, matrix_at(&b, 0, 0), HUGE_N, 0,
                             gpu_pointer(c), HUGE_N, JIT_F16, NULL));
    GPU(StreamSynchronize, NULL);
    bool right = true;
    for (size_t i = 0; i < sizeof rows / sizeof rows[0]; i++)
        right &= huge_row_is_right(c, rows[i]);
    matrix_close(&a);
    matrix_close(&b);
    free(counting.values);
    return right;
}

void offsets_pass_two_to_the_31(void **state)
{
    (void)state;
    require_untuned();
    CUdeviceptr c = 0;
    CUresult result = gpu.MemAlloc(&c, (size_t)(HUGE_M + 2) * HUGE_N * HALF_BYTES);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        skip();
    assert_int_equal(result, CUDA_SUCCESS);
    /* Each alignment has its own kernels. */
    int failures = !huge_call_is_right(c, 0);
    failures += !huge_call_is_right(c + HALF_BYTES, 0);
    failures += !huge_call_is_right(c, 1);
    GPU(MemFree, c);
    assert_int_equal(failures, 0);
}
