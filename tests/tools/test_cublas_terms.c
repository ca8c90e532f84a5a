/* What the peers ask of cuBLAS. It needs a GPU, so its documented sum is worked out here. */
#include "tests/support/check.h"
#include "tests/support/problems.h"
#include "tools/peers/cublas_terms.h"
#include "tools/peers/peers.h"

enum { M = 2, N = 3, K = 4, BATCH = 2, POOL = 64 };

static double a[POOL], b[POOL], c[POOL], d[POOL], bias[POOL];
static const double zero;

static struct gemm shape(const char *dtype)
{
    char text[PROBLEM_TEXT_SIZE];
    snprintf(text, sizeof text, "m=%d,n=%d,k=%d,dtype=%s", M, N, K, dtype);
    struct problem problem = problem_from(text);
    return gemm_of(&problem);
}

/* No two leading dimensions or strides are equal, and the batch shares B. */
static struct gemm_operands operands(void)
{
    return (struct gemm_operands){
        .a = a,
        .b = b,
        .c = c,
        .d = d,
        .lda = 5,
        .ldb = 6,
        .ldc = 7,
        .ldd = 8,
        .stride_a = 21,
        .stride_c = 22,
        .stride_d = 23,
        .alpha = 2,
        .beta = 3,
        .inputs = {[INPUT_BIAS] = {bias, 0, 9}, [INPUT_RESIDUAL] = {c, 10, 24}}};
}

static status translate(struct gemm g, struct gemm_operands given, struct blas_gemm *call)
{
    struct problem problem = gemm_problem(&g);
    return blas_gemm_of(&problem, &given, &zero, call);
}

static double element(const struct blas_matrix *matrix, int batch, int row, int column)
{
    bool transposed = matrix->transpose == CUBLAS_OP_T;
    int stored_row = transposed ? column : row;
    int stored_column = transposed ? row : column;
    assert_true(stored_row < matrix->rows && stored_column < matrix->columns);
    const double *data = matrix->data;
    return data[batch * matrix->stride + stored_column * matrix->ld + stored_row];
}

static double their_sum(const struct blas_gemm *call, int batch, int row, int column)
{
    double sum = 0;
    for (int k = 0; k < call->k; k++)
        sum += element(&call->a, batch, row, k) * element(&call->b, batch, k, column);
    return call->alpha.value.f64 * sum +
           call->beta.value.f64 * element(&call->c, batch, row, column) +
           element(&call->bias, batch, row, 0);
}

static double our_sum(const struct gemm *g, int64_t batch, int64_t row, int64_t column)
{
    struct gemm_operands o = operands();
    double sum = 0;
    for (int64_t k = 0; k < K; k++)
        sum += a[batch * o.stride_a + (gemm_a_across(g) ? k * o.lda + row : row * o.lda + k)] *
               b[gemm_b_across(g) ? k * o.ldb + column : column * o.ldb + k];
    return o.alpha * sum + o.beta * c[batch * o.stride_c + row * o.ldc + column] +
           bias[batch * o.inputs[INPUT_BIAS].stride + column];
}

TEST(the_column_major_call_is_the_same_sum_for_every_transpose)
{
    struct random random = {1};
    double *const pools[] = {a, b, c, d, bias};
    for (int i = 0; i < COUNT_OF(pools) * POOL; i++)
        pools[i / POOL][i % POOL] = (double)random_between(&random, 1, 1000);
    struct gemm g = shape("f64");
    g.batch = BATCH;
    g.reads_c = 1;
    g.inputs[INPUT_BIAS] = PER_COLUMN;
    for (g.trans = 0; g.trans <= (GEMM_TRANS_A | GEMM_TRANS_B); g.trans++) {
        struct blas_gemm call;
        assert_ok(translate(g, operands(), &call));
        assert_true(call.m == N && call.n == M && call.batch == BATCH);
        for (int i = 0; i < BATCH * M * N; i++) {
            int batch = i / (M * N);
            int row = i / N % M;
            int column = i % N;
            assert_true(their_sum(&call, batch, column, row) == our_sum(&g, batch, row, column));
            assert_true(element(&call.d, batch, column, row) ==
                        d[batch * operands().stride_d + row * operands().ldd + column]);
        }
    }
}

TEST(types_and_epilogues_have_their_counterparts)
{
    struct blas_gemm call;
    assert_ok(translate(shape("tf32x3"), operands(), &call));
    assert_int_equal(call.compute, CUBLAS_COMPUTE_32F);

    struct gemm g = shape("bf16");
    g.out = 1 + GEMM_F32;
    g.activation = ACTIVATION_GELU_TANH;
    g.inputs[INPUT_BIAS] = PER_COLUMN + PER_MATRIX * (1 + GEMM_F16);
    assert_ok(translate(g, operands(), &call));
    assert_int_equal(call.epilogue, CUBLASLT_EPILOGUE_GELU_BIAS);
    assert_int_equal(call.a.type, CUDA_R_16BF);
    assert_int_equal(call.d.type, CUDA_R_32F);
    assert_int_equal(call.bias.type, CUDA_R_16F);
    assert_ptr_equal(call.c.data, d);
    assert_true(call.beta.value.f32 == 0);
}

TEST(a_residual_is_c_only_where_that_means_the_same)
{
    struct blas_gemm call;
    struct gemm g = shape("f32");
    g.inputs[INPUT_RESIDUAL] = PER_ELEMENT;
    assert_ok(translate(g, operands(), &call));
    assert_int_equal(call.c.ld, operands().inputs[INPUT_RESIDUAL].ld);
    assert_true(call.beta.value.f32 == 1);

    struct gemm others[] = {g, g, g, g};
    others[0].activation = ACTIVATION_RELU;
    others[1].reads_c = 1;
    others[2].inputs[INPUT_RESIDUAL] = PER_ROW;
    others[3].inputs[INPUT_RESIDUAL] = PER_ELEMENT + PER_MATRIX * (1 + GEMM_F16);
    for (int i = 0; i < COUNT_OF(others); i++)
        assert_refused(translate(others[i], operands(), &call), STATUS_UNSUPPORTED, "residual");
}

TEST(scalars_are_both_on_the_device_or_neither)
{
    struct blas_gemm call;
    struct gemm g = shape("f64");
    struct gemm_operands given = operands();
    given.device_alpha = a;
    assert_ok(translate(g, given, &call));
    assert_ptr_equal(blas_scalar_address(&call.alpha), a);
    assert_ptr_equal(blas_scalar_address(&call.beta), &zero);
    g.reads_c = 1;
    assert_refused(translate(g, given, &call), STATUS_UNSUPPORTED, "neither");
    given.device_beta = b;
    assert_ok(translate(g, given, &call));
    assert_ptr_equal(blas_scalar_address(&call.beta), b);
}

TEST(what_cublas_lacks_is_declined)
{
    struct gemm g = shape("bf16");
    struct gemm others[] = {g, g, g, g, g, g, g};
    others[0].activation = ACTIVATION_GELU;
    others[1].activation = ACTIVATION_SILU;
    others[2].gated = 1;
    others[3].inputs[INPUT_BIAS] = PER_ROW;
    others[4].inputs[INPUT_EXTRA] = PER_ROW;
    others[5].epilogue = 1;
    others[6].out = 1 + GEMM_F16;
    for (int i = 0; i < COUNT_OF(others); i++) {
        struct blas_gemm call;
        assert_refused(translate(others[i], operands(), &call), STATUS_UNSUPPORTED, "it has no");
    }
}

static struct gemm parsed(const char *text)
{
    struct problem problem = problem_from(text);
    return gemm_of(&problem);
}

TEST(fp8_types_and_scales_change_sides_with_their_operands)
{
    struct gemm_operands given = operands();
    given.scales[0] = (struct gemm_matrix){c, 3, 0};
    given.scales[1] = (struct gemm_matrix){bias, 3, 0};
    struct blas_gemm call;
    assert_ok(
        translate(parsed("m=8,n=256,k=384,dtype=e4m3,dtype_b=e5m2,scale_a=1x128,scale_b=128x128"),
                  given, &call));
    assert_true(call.a.transpose == CUBLAS_OP_T && call.b.transpose == CUBLAS_OP_N);
    assert_true(call.a.type == CUDA_R_8F_E5M2 && call.b.type == CUDA_R_8F_E4M3);
    assert_int_equal(call.d.type, CUDA_R_16BF);
    assert_ptr_equal(call.scales[0].data, bias);
    assert_int_equal(call.scales[0].mode, CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F);
    assert_ptr_equal(call.scales[1].data, c);
    assert_int_equal(call.scales[1].mode, CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F);
    assert_false(call.fast_sums);

    assert_ok(translate(parsed("m=1,n=16,k=16,dtype=e4m3,scale_a=row,scale_b=column,fast_sums=1"),
                        given, &call));
    assert_int_equal(call.scales[0].mode, CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
    assert_int_equal(call.scales[1].mode, CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
    assert_true(call.fast_sums);
}

TEST(block_scales_are_transposed_or_padded)
{
    static const float ours[] = {1, 2, 3, 4, 5, 6, 7, 8};
    static const struct {
        struct blas_scales scales;
        float theirs[COUNT_OF(ours)];
    } cases[] = {
        {{ours, CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F, {4, 2}, 2}, {1, 3, 5, 7, 2, 4, 6, 8}},
        {{ours, CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F, {2, 3}, 3}, {1, 2, 3, 0, 4, 5, 6, 0}},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        float theirs[COUNT_OF(ours)] = {0};
        assert_int_equal(blas_scales_count(&cases[i].scales), COUNT_OF(theirs));
        blas_scales_arrange(&cases[i].scales, ours, theirs);
        assert_memory_equal(theirs, cases[i].theirs, sizeof theirs);
    }
}

TEST(i8_sums_and_scalars_are_integers)
{
    struct blas_gemm call;
    assert_ok(translate(shape("i8"), operands(), &call));
    assert_true(call.a.type == CUDA_R_8I && call.d.type == CUDA_R_32I);
    assert_true(call.compute == CUBLAS_COMPUTE_32I && call.scalar_type == CUDA_R_32I);
    assert_true(call.alpha.value.i32 == 2 && call.beta.value.i32 == 0);
}

TEST(a_group_has_its_own_rows_and_its_own_b)
{
    struct gemm_operands given = operands();
    given.stride_a = given.stride_d = 0;
    given.stride_b = 18;
    struct blas_gemm whole;
    assert_ok(translate(parsed("m=5,n=3,k=4,dtype=bf16,batch=3,grouped=1"), given, &whole));
    struct blas_gemm call =
        blas_gemm_of_group(&whole, (struct blas_group){.index = 2, .first_row = 1, .rows = 4});
    assert_true(call.m == 3 && call.n == 4 && call.k == 4 && call.batch == 1);
    assert_ptr_equal(call.a.data, (const uint16_t *)b + 2 * given.stride_b);
    assert_ptr_equal(call.b.data, (const uint16_t *)a + given.lda);
    assert_ptr_equal(call.d.data, (const uint16_t *)d + given.ldd);
    assert_ptr_equal(call.c.data, call.d.data);
}

TEST(a_declined_quantised_problem_may_have_a_stand_in)
{
    static const struct {
        const char *problem, *reason, *stand_in;
    } cases[] = {
        {"m=1,n=64,k=256,dtype=bf16,dtype_b=int4", "4-bit", "m=1,n=64,k=256,dtype=bf16"},
        {"m=1,n=64,k=288,dtype=f16,dtype_b=nvfp4,scale_b=tensor,batch=2,grouped=1", "4-bit",
         "m=1,n=64,k=288,dtype=f16,batch=2,grouped=1"},
        {"m=1,n=64,k=256,dtype=e4m3,scale_a=1x128,scale_b=128x128", "multiples of 4",
         "m=8,n=64,k=256,dtype=e4m3,scale_a=1x128,scale_b=128x128"},
        {"m=8,n=64,k=256,dtype=i8,out=bf16,scale_a=row,scale_b=column", "scaled output", NULL},
        {"m=8,n=64,k=256,dtype=e4m3,scale_a=tensor,batch=2", "each matrix", NULL},
        {"m=1,n=64,k=256,dtype=e4m3,batch=2,grouped=1", "grouped", NULL},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct problem problem = problem_from(cases[i].problem);
        struct problem other;
        struct blas_gemm call;
        assert_refused(translate(gemm_of(&problem), operands(), &call), STATUS_UNSUPPORTED,
                       cases[i].reason);
        assert_int_equal(peers[0].stand_in(&problem, &other), cases[i].stand_in != NULL);
        if (!cases[i].stand_in)
            continue;
        struct problem expected = problem_from(cases[i].stand_in);
        assert_string_equal(problem_format(&other).text, problem_format(&expected).text);
        assert_ok(translate(gemm_of(&other), operands(), &call));
    }
}

TEST(naming_a_declined_problem_keeps_the_reason)
{
    struct problem problem =
        problem_from("m=1,n=64,k=256,dtype=e4m3,scale_a=1x128,scale_b=128x128");
    struct blas_gemm call;
    assert_int_equal(translate(gemm_of(&problem), operands(), &call), STATUS_UNSUPPORTED);
    assert_contains(problem_format(&problem).text, "scale_a=1x128");
    assert_contains(failure_text(), "multiples of 4");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_column_major_call_is_the_same_sum_for_every_transpose),
        cmocka_unit_test(types_and_epilogues_have_their_counterparts),
        cmocka_unit_test(a_residual_is_c_only_where_that_means_the_same),
        cmocka_unit_test(scalars_are_both_on_the_device_or_neither),
        cmocka_unit_test(what_cublas_lacks_is_declined),
        cmocka_unit_test(fp8_types_and_scales_change_sides_with_their_operands),
        cmocka_unit_test(block_scales_are_transposed_or_padded),
        cmocka_unit_test(i8_sums_and_scalars_are_integers),
        cmocka_unit_test(a_group_has_its_own_rows_and_its_own_b),
        cmocka_unit_test(a_declined_quantised_problem_may_have_a_stand_in),
        cmocka_unit_test(naming_a_declined_problem_keeps_the_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
