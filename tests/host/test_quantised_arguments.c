/* Quantised and grouped calls and texts: which are refused, and the problem that the rest become.
 */
#include "tests/support/device.h"
#include "tests/support/ex_calls.h"
#include "tests/support/problems.h"

/* Two bands by two steps of int4 with groups of 128. */
enum { PACKED_BYTES = PACKED_HEADER_BYTES + 4 * (PACKED_CODE_BYTES + 256) };

static const int32_t *const rows = (void *)0x100;

static jit_gemm_args sound(jit_dtype a, jit_dtype b, jit_dtype d)
{
    jit_gemm_args args;
    jit_gemm_args_init(&args, sizeof args);
    args.m = 64;
    args.n = 128;
    args.k = 256;
    args.trans_b = JIT_TRANS;
    args.a = (jit_input){(void *)0x1000, 256, 1 << 20, a};
    args.b = (jit_input){(void *)0x2000, 384, 1 << 20, b};
    args.c = (jit_input){(void *)0x3000, 128, 1 << 20, d};
    args.d = (jit_output){(void *)0x4000, 128, 1 << 20, d};
    args.pack_format = b >= JIT_INT4 ? JIT_PACK_FORMAT : 0;
    return args;
}

#define FP8(...) CHANGED_FROM(sound(JIT_E4M3, JIT_E4M3, JIT_BF16), __VA_ARGS__)
#define INT8(...) CHANGED_FROM(sound(JIT_I8, JIT_I8, JIT_I32), __VA_ARGS__)
#define INT4(...) CHANGED_FROM(sound(JIT_BF16, JIT_INT4, JIT_BF16), __VA_ARGS__)
#define BF16(...) CHANGED_FROM(sound(JIT_BF16, JIT_BF16, JIT_BF16), __VA_ARGS__)

static jit_input scale(jit_per per)
{
    return (jit_input){(void *)0x5000, 2, 1000, JIT_F32, per};
}

#define BLOCKS args.scale_a = scale(JIT_PER_1X128), args.scale_b = scale(JIT_PER_128X128)

#define assert_invalid(opening, call) assert_ex_gives(call, JIT_ERROR_INVALID, opening)
#define assert_unsupported(opening, call) assert_ex_gives(call, JIT_ERROR_UNSUPPORTED, opening)

static void assert_text(struct problem problem, const char *fields)
{
    struct problem_text expected;
    snprintf(expected.text, sizeof expected.text, "gemm:m=64,n=128,%s", fields);
    assert_string_equal(problem_format(&problem).text, expected.text);
}

static void assert_becomes(const char *fields, jit_gemm_args args)
{
    assert_text(problem_of_ex_call(&args, NULL), fields);
}

TEST(each_kind_reaches_the_problem)
{
    assert_becomes("k=256,dtype=e4m3,trans=nt,dtype_b=e5m2,scale_b=tensor,fast_sums=1",
                   FP8(args.b.dtype = JIT_E5M2, args.scale_b = scale(JIT_PER_MATRIX),
                       args.math = JIT_MATH_FAST_SUMS));
    assert_becomes("k=256,dtype=e4m3,trans=nt,scale_a=1x128,scale_b=128x128", FP8(BLOCKS));
    assert_becomes("k=256,dtype=i8,trans=nt,beta=1,align_a=1", INT8(args.a.ld++, args.beta = 1));
    assert_becomes("k=256,dtype=i8,trans=nt,out=f16,scale_a=row",
                   INT8(args.d.dtype = JIT_F16, args.scale_a = scale(JIT_PER_ROW)));
    assert_becomes("k=256,dtype=bf16,trans=nt,dtype_b=int4",
                   INT4(args.pack_group = 384, args.b.ld = -1));
    assert_becomes("k=256,dtype=bf16,trans=nt,dtype_b=int4,pack_group=32",
                   INT4(args.pack_group = 32));
    assert_becomes("k=256,dtype=bf16,trans=nt,dtype_b=mxfp4",
                   INT4(args.b.dtype = JIT_MXFP4, args.pack_group = 32));
}

TEST(with_no_product_neither_weights_nor_scales_are_read)
{
    struct gemm_operands operands;
    jit_gemm_args call =
        INT4(args.alpha = 0, args.b.data = NULL, args.scale_b = scale(JIT_PER_MATRIX));
    assert_text(problem_of_ex_call(&call, &operands), "k=0,dtype=bf16,trans=nt");
    assert_null(operands.scales[1].data);
    assert_becomes("k=0,dtype=bf16,trans=nt,out=f32",
                   FP8(BLOCKS, args.k = 0, args.d.dtype = JIT_F32));
    assert_becomes("k=0,dtype=i8,trans=nt", INT8(args.k = 0));
}

TEST(the_reproducible_mode_has_no_fast_sums)
{
    device_configure((jit_config){.reproducible = 1});
    assert_becomes("k=256,dtype=e4m3,trans=nt,reproducible=1", FP8(args.math = JIT_MATH_FAST_SUMS));
}

TEST(types_that_do_not_go_together_are_named)
{
    assert_unsupported("A is e4m3 and B is i8", FP8(args.b.dtype = JIT_I8));
    assert_unsupported("A is bf16 and B is e5m2", BF16(args.b.dtype = JIT_E5M2));
    assert_unsupported("A is f32 and B is int4", INT4(args.a.dtype = JIT_F32));
    assert_unsupported("A is nvfp4, but 4-bit weights are B", BF16(args.a.dtype = JIT_NVFP4));
    assert_unsupported("B is int4, but", INT4(args.layout = JIT_COL_MAJOR));
    assert_unsupported("a.dtype is JIT_I32", BF16(args.a.dtype = args.b.dtype = JIT_I32));
    assert_unsupported("d.dtype is JIT_E4M3", FP8(args.d.dtype = JIT_E4M3));
    assert_unsupported("d.dtype is f64", FP8(args.d.dtype = JIT_F64));
    assert_unsupported("D is i32", BF16(args.d.dtype = JIT_I32));
    assert_unsupported("bias.dtype is JIT_I8", FP8(args.bias = args.a, args.bias.dtype = JIT_I8));
    assert_unsupported("math is 3", INT8(args.math = JIT_MATH_FAST_SUMS));
    assert_unsupported("math is 1", FP8(args.math = JIT_MATH_TF32));
}

TEST(integer_sums_take_nothing_that_would_round_them)
{
    assert_unsupported("alpha is 2", INT8(args.alpha = 2));
    assert_unsupported("beta is 0.5", INT8(args.beta = 0.5));
    assert_unsupported("D is i32, which takes no scale_b",
                       INT8(args.scale_b = scale(JIT_PER_MATRIX)));
    assert_unsupported("D is i32, which takes no bias", INT8(args.bias = scale(JIT_PER_COLUMN)));
    assert_unsupported("D is i32, which takes no activation",
                       INT8(args.activation = JIT_ACTIVATION_RELU));
    assert_unsupported("D is i32, which takes no alpha", INT8(args.device_alpha = rows));
}

TEST(a_layout_that_is_not_served_is_told_those_that_are)
{
    assert_unsupported("e4m3 needs k", FP8(args.trans_b = JIT_NO_TRANS));
    assert_contains(jit_last_error(), "row-major with only B transposed");
    assert_contains(jit_last_error(), "column-major with only A transposed");
    assert_unsupported("i8 needs k", INT8(args.layout = JIT_COL_MAJOR));
    assert_unsupported("int4 needs k", INT4(args.trans_a = JIT_TRANS));
}

TEST(jit_gemm_points_to_the_call_that_takes_the_type)
{
    for (jit_dtype dtype = JIT_E4M3; dtype <= JIT_MXFP4; dtype++)
        assert_refused(jit_gemm(JIT_ROW_MAJOR, JIT_NO_TRANS, JIT_TRANS, 0, 0, 0, 1, NULL, 1, NULL,
                                1, 0, NULL, 1, dtype, NULL),
                       JIT_ERROR_INVALID, "jit_gemm_ex");
}

TEST(a_wrong_scale_is_named)
{
    assert_unsupported("scale_a is given", BF16(args.scale_a = scale(JIT_PER_ROW)));
    assert_invalid("scale_a.per is 2", FP8(args.scale_a = scale(JIT_PER_COLUMN)));
    assert_invalid("scale_b.per is 0", FP8(args.scale_b = scale(JIT_PER_ELEMENT)));
    assert_invalid("scale_b.dtype is 4", FP8(BLOCKS, args.scale_b.dtype = JIT_BF16));
    assert_invalid("scale_a.ld is 1", FP8(BLOCKS, args.scale_a.ld = 1));
    assert_invalid("scale_a.data is 0x2", FP8(BLOCKS, args.scale_a.data = (void *)2));
    assert_invalid("scale_b.stride is -1", FP8(BLOCKS, args.scale_b.stride = -1));
    assert_invalid("scale_a is too large", FP8(BLOCKS, args.scale_a.ld = INT64_MAX));
    assert_unsupported("with block scales", FP8(BLOCKS, args.scale_b.data = NULL));
    assert_unsupported("with block scales", FP8(BLOCKS, args.scale_b.per = JIT_PER_1X128));
    assert_unsupported("fast sums", FP8(BLOCKS, args.math = JIT_MATH_FAST_SUMS));
    assert_unsupported("scale_a is by blocks", INT4(BLOCKS));
}

TEST(wrong_packing_is_named)
{
    assert_invalid("pack_format is 0", INT4(args.pack_format = 0));
    assert_unsupported("pack_format is 2", INT4(args.pack_format = 2));
    assert_invalid("pack_format is 1, but no operand", BF16(args.pack_format = 1));
    assert_invalid("pack_group is 128, but no operand", FP8(args.pack_group = 128));
    assert_invalid("pack_group is 96", INT4(args.pack_group = 96));
    assert_invalid("pack_group is -128", INT4(args.pack_group = -128));
    assert_invalid("pack_group is 32, but nvfp4",
                   INT4(args.b.dtype = JIT_NVFP4, args.pack_group = 32));
    assert_invalid("b.data is NULL", INT4(args.b.data = NULL));
    assert_invalid("b.data is 0x40", INT4(args.b.data = (void *)64));
    assert_invalid("b.stride", INT4(args.batch = 2, args.b.stride = PACKED_BYTES - 128));
    assert_invalid("b.stride", INT4(args.batch = 2, args.b.stride = PACKED_BYTES + 64));
    assert_becomes("k=256,dtype=bf16,trans=nt,batch=2,dtype_b=int4",
                   INT4(args.batch = 2, args.b.stride = PACKED_BYTES));
    assert_invalid("B is too large", INT4(args.batch = 2, args.b.stride = 1LL << 62));
    assert_invalid("packed weights", INT4(args.m = args.k = 1, args.n = args.d.ld = 1LL << 55));
}

TEST(a_grouped_call_numbers_rows_across_its_groups)
{
    struct gemm_operands operands;
    jit_gemm_args call = FP8(BLOCKS, args.batch = 5, args.a.stride = args.d.stride = -1,
                             args.bias = scale(JIT_PER_COLUMN), args.residual = scale(JIT_PER_ROW));
    assert_text(problem_of_grouped_call(&call, rows, &operands),
                "k=256,dtype=e4m3,trans=nt,batch=5,bias=column_f32,residual=row_f32,scale_a=1x128,"
                "scale_b=128x128,grouped=1");
    assert_ptr_equal(operands.group_rows, rows);
    assert_true(!operands.stride_a && !operands.stride_c && !operands.stride_d);
    assert_true(!operands.scales[0].stride && !operands.inputs[INPUT_RESIDUAL].stride);
    assert_true(operands.scales[1].stride == 1000 && operands.inputs[INPUT_BIAS].stride == 1000);
    assert_int_equal(operands.stride_b, 1 << 20);
}

TEST(groups_share_a_b_whose_stride_is_0)
{
    struct gemm_operands operands;
    jit_gemm_args call = BF16(args.batch = 5, args.b.stride = 0);
    struct problem problem = problem_of_grouped_call(&call, rows, &operands);
    assert_text(problem, "k=256,dtype=bf16,trans=nt,batch=5,broadcast=ab,grouped=1");
    assert_int_equal(operands.stride_b, 0);
}

static jit_status grouped(jit_gemm_args args, const void *counts)
{
    return jit_gemm_grouped(&args, counts, NULL);
}

TEST(a_wrong_grouped_call_is_named_and_an_empty_one_does_nothing)
{
    assert_refused(jit_gemm_grouped(NULL, rows, NULL), JIT_ERROR_INVALID, "args is NULL");
    assert_refused(grouped(BF16(), NULL), JIT_ERROR_INVALID, "rows is NULL");
    assert_refused(grouped(BF16(), (void *)2), JIT_ERROR_INVALID, "rows is 0x2");
    assert_refused(grouped(BF16(args.layout = JIT_COL_MAJOR), rows), JIT_ERROR_UNSUPPORTED,
                   "row-major");
    assert_refused(grouped(BF16(args.trans_a = JIT_TRANS), rows), JIT_ERROR_UNSUPPORTED,
                   "A not transposed");
    assert_refused(grouped(BF16(args.m = 1LL << 31), rows), JIT_ERROR_UNSUPPORTED, "m is");
    assert_refused(
        grouped(FP8(args.scale_a = scale(JIT_PER_128X128), args.scale_b = scale(JIT_PER_1X128)),
                rows),
        JIT_ERROR_UNSUPPORTED, "scale_a is 128x128");
    assert_ok(grouped(BF16(args.m = 0), NULL));
    assert_ok(grouped(BF16(args.batch = 0), NULL));
    assert_int_equal(fake_calls(NULL), 0);
}

TEST(a_column_major_call_is_the_row_major_one_turned)
{
    struct random random = {1};
    for (int i = 0; i < 2000; i++) {
        jit_gemm_args call = random_quantised_call(&random, false);
        assert_turns_alike(&call);
    }
}

TEST(any_calls_problem_survives_its_text)
{
    struct random random = {2};
    for (int i = 0; i < 4000; i++) {
        jit_gemm_args call = random_quantised_call(&random, i % 2);
        struct problem problem =
            i % 2 ? problem_of_grouped_call(&call, rows, NULL) : problem_of_ex_call(&call, NULL);
        struct problem read = problem_from(problem_format(&problem).text);
        assert_that(problem_equal(&read, &problem), "%s", problem_format(&problem).text);
    }
}

TEST(a_text_may_be_column_major_or_name_only_the_weights_type)
{
    assert_text(problem_from("m=64,n=128,k=9,dtype=nvfp4"),
                "k=9,dtype=bf16,trans=nt,dtype_b=nvfp4");
    assert_text(
        problem_from(
            "m=128,n=64,k=9,layout=col,trans=tn,dtype=int4,dtype_b=f16,scale_a=row,pack_group=256"),
        "k=9,dtype=f16,trans=nt,dtype_b=int4,scale_b=column");
    struct problem problem = problem_from("m=1,n=1,k=9,dtype=int4");
    assert_true(gemm_of(&problem).pack_group == 128 && gemm_of(&problem).align_b == 128);
    struct gemm g = gemm_of(&problem);
    g.align_b = 16;
    problem = gemm_problem(&g);
    assert_refused(gemm_settle(&problem), STATUS_INVALID, "align_b is 16");
}

static void assert_work(const char *text, double flops, double bytes)
{
    struct problem problem = problem_from(text);
    assert_near(gemm_operation.flops(&problem), flops, 1e-9);
    assert_near(gemm_operation.bytes(&problem), bytes, 1e-9);
}

TEST(work_counts_packing_scales_and_only_the_experts_that_are_reached)
{
    const double product = 2.0 * 128 * 256;
    assert_work("m=1,n=128,k=256,dtype=int4", product,
                512 + PACKED_BYTES - PACKED_HEADER_BYTES + 256);
    assert_work("m=3,n=128,k=256,dtype=e4m3,scale_a=1x128,scale_b=128x128", 3 * product,
                131 * 256 + 4 * (6 + 2) + 3 * 256);
    /* Two rows meet in one of four groups a quarter of the time. */
    assert_work("m=2,n=128,k=256,batch=4,grouped=1", 2 * product,
                2 * 512 + 1.75 * 128 * 512 + 2 * 256);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_reaches_the_problem),
        cmocka_unit_test(with_no_product_neither_weights_nor_scales_are_read),
        cmocka_unit_test(types_that_do_not_go_together_are_named),
        cmocka_unit_test(integer_sums_take_nothing_that_would_round_them),
        cmocka_unit_test(a_layout_that_is_not_served_is_told_those_that_are),
        cmocka_unit_test(jit_gemm_points_to_the_call_that_takes_the_type),
        cmocka_unit_test(a_wrong_scale_is_named),
        cmocka_unit_test(wrong_packing_is_named),
        cmocka_unit_test(a_grouped_call_numbers_rows_across_its_groups),
        cmocka_unit_test(groups_share_a_b_whose_stride_is_0),
        cmocka_unit_test(a_wrong_grouped_call_is_named_and_an_empty_one_does_nothing),
        cmocka_unit_test(a_column_major_call_is_the_row_major_one_turned),
        cmocka_unit_test(any_calls_problem_survives_its_text),
        cmocka_unit_test(a_text_may_be_column_major_or_name_only_the_weights_type),
        cmocka_unit_test(work_counts_packing_scales_and_only_the_experts_that_are_reached),
        device_test(the_reproducible_mode_has_no_fast_sums),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
