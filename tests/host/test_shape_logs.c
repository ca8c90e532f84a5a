/* The logs of cuBLAS, cuBLASLt and TunableOp. Those in tests/data are excerpts of real ones, from
 * cuBLAS 13.1 and PyTorch 2.11, and hold the same five calls. */
#include "jit/text.h"
#include "tests/support/listing.h"

#define HEADER(name) "I! cuBLAS (v12.4) function cublasStatus_t " name "(cublasHandle_t) called:\n"
#define ARGUMENT(name, value) "i!  " name ": type=SOME TYPE; val=" value "\n"
#define POINTER(name, address) ARGUMENT(name, "POINTER (IN HEX:0x0x" address ")")
#define TRAILER(handle, mode)                                                                      \
    "i!Process=1; Thread=2; GPU=0; Handle=POINTER (IN HEX:0x0x" handle "); MathMode=" mode "\n"
#define PLAIN_TRAILER TRAILER("10", "CUBLAS_DEFAULT_MATH")

/* clang-format off */
static const char classic[] =
    HEADER("cublasGemmEx") POINTER("handle", "10")
    ARGUMENT("transa", "CUBLAS_OP_T(1)") ARGUMENT("transb", "CUBLAS_OP_N(0)")
    ARGUMENT("m", "192") ARGUMENT("n", "37") ARGUMENT("k", "576")
    POINTER("A", "a000") ARGUMENT("Atype", "CUDA_R_32F(0)") ARGUMENT("lda", "576")
    POINTER("B", "b000") ARGUMENT("Btype", "CUDA_R_32F(0)") ARGUMENT("ldb", "576")
    POINTER("C", "c000") ARGUMENT("Ctype", "CUDA_R_32F(0)") ARGUMENT("ldc", "192")
    ARGUMENT("computeType", "CUBLAS_COMPUTE_32F(68)") PLAIN_TRAILER;
/* clang-format on */

static const char lt[] =
    "[2026-01-01 00:00:00][cublasLt][7][Trace][cublasLtMatmul] "
    "A=0XA000 Adesc=[type=R_32F rows=576 cols=192 ld=576] "
    "B=0XB000 Bdesc=[type=R_32F rows=576 cols=37 ld=576] "
    "C=0XC000 Cdesc=[type=R_32F rows=192 cols=37 ld=192] "
    "D=0XD000 Ddesc=[type=R_32F rows=192 cols=37 ld=192] "
    "computeDesc=[computeType=COMPUTE_32F scaleType=R_32F transa=OP_T] beta=0 outOfPlace=1\n";

static const char tunable[] = "GemmTunableOp_float_TN,tn_192_37_576_ld_576_576_192\n";

/* The problem of all three. */
#define LINEAR "37x192x576,dtype=f32,trans=nt"
#define ROUNDED "37x192x576,dtype=tf32,trans=nt"

static void assert_gives(const char *log, const char *problem)
{
    char line[256];
    snprintf(line, sizeof line, "%s\n", problem);
    assert_ok(listing_read_text(log, NULL));
    assert_string_equal(listing.text, line);
    assert_unserved(UNSERVED_INVALID, 0);
}

static void assert_skips(const char *log, enum unserved reason, const char *example)
{
    assert_ok(listing_read_text(log, NULL));
    assert_string_equal(listing.text, "");
    assert_unserved(reason, 1);
    assert_contains(listing.tally.unserved[reason].example, example);
}

static const char *joined(const char *first, const char *second)
{
    static char text[8192];
    snprintf(text, sizeof text, "%s%s", first, second);
    return text;
}

TEST(three_real_logs_of_one_run_give_the_same_row_major_problems)
{
    static const char *const paths[] = {DATA_FOLDER "/cublas.log", DATA_FOLDER "/cublaslt.log",
                                        DATA_FOLDER "/tunableop_untuned0.csv"};
    for (int i = 0; i < COUNT_OF(paths); i++) {
        assert_ok(listing_read(paths[i], NULL));
        assert_string_equal(listing.text, "32x37x1,dtype=f32,trans=nn\n"
                                          "37x37x64,dtype=bf16,trans=nt,batch=9\n"
                                          "37x1536x576,dtype=bf16,trans=nt\n"
                                          "1x49152x576,dtype=bf16,trans=nt\n"
                                          "1x32x1,dtype=f32,trans=nt\n");
        assert_unserved(UNSERVED_INVALID, 0);
    }
}

TEST(addresses_and_leading_dimensions_set_the_alignment)
{
    assert_gives(replaced(classic, "a000", "a010"), LINEAR ",align_b=16");
    assert_gives(replaced(classic, ARGUMENT("ldb", "576"), ARGUMENT("ldb", "577")),
                 LINEAR ",align_a=4");
    assert_gives(replaced(lt, "0XD000", "0XD008"), LINEAR ",align_c=8");
    assert_gives(replaced(tunable, "576_192\n", "576_196\n"), LINEAR ",align_c=16");
}

TEST(the_compute_type_or_the_math_mode_allows_tf32)
{
    assert_gives(replaced(classic, "32F(68)", "32F_FAST_TF32(77)"), ROUNDED);
    const char *moded = replaced(classic, "DEFAULT_MATH", "TF32_TENSOR_OP_MATH");
    assert_gives(moded, ROUNDED);
    assert_gives(replaced(moded, "32F(68)", "32F_PEDANTIC(69)"), LINEAR);
    assert_gives(replaced(lt, "COMPUTE_32F", "COMPUTE_32F_FAST_TF32"), ROUNDED);
    assert_gives(replaced(tunable, "float", "tf32"), ROUNDED);
}

TEST(types_come_from_the_arguments_or_the_functions_name)
{
    assert_gives(replaced(replaced(classic, "R_32F(0)", "R_16F(2)"), "R_32F(0)", "R_16F(2)"),
                 "37x192x576,dtype=f16,trans=nt,out=f32");
    assert_gives(replaced(classic, "GemmEx", "Dgemm_v2_64"), "37x192x576,dtype=f64,trans=nt");
    assert_gives(replaced(classic, "GemmEx", "Hgemm"), "37x192x576,dtype=f16,trans=nt");
}

TEST(beta_is_the_logs_or_else_the_options)
{
    const struct shapes_options both = {.beta = "0,1"};
    assert_gives(replaced(lt, "beta=0", "beta=0.5"), LINEAR ",beta=1");
    assert_gives(replaced(lt, "beta=0", "beta=-0.0"), LINEAR);
    assert_gives(classic, LINEAR);
    assert_contains(listing.tally.note, "--beta");
    const char *const silent[] = {classic, tunable, replaced(lt, "beta=0", "beta=?")};
    for (int i = 0; i < COUNT_OF(silent); i++) {
        assert_ok(listing_read_text(silent[i], &both));
        assert_string_equal(listing.text, LINEAR "\n" LINEAR ",beta=1\n");
        assert_string_equal(listing.tally.note, "");
    }
    assert_ok(listing_read_text(lt, &both));
    assert_int_equal(listing.count, 1);
    assert_ok(listing_read_text(replaced(classic, "val=192", "val=999"), &both));
    assert_unserved(UNSERVED_INVALID, 1);
}

#define POINTER_MODE(handle, mode)                                                                 \
    HEADER("cublasSetPointerMode_v2")                                                              \
    POINTER("handle", handle) ARGUMENT("mode", "CUBLAS_POINTER_MODE_" mode) PLAIN_TRAILER

TEST(a_pointer_mode_holds_for_the_later_calls_of_its_handle)
{
    static const char on_device[] = LINEAR ",beta=1,device_scalars=1";
    assert_gives(joined(POINTER_MODE("10", "DEVICE(1)"), classic), on_device);
    assert_gives(joined(POINTER_MODE("20", "DEVICE(1)"), classic), LINEAR);
    assert_gives(joined(classic, POINTER_MODE("10", "DEVICE(1)")), LINEAR);
    assert_gives(joined(POINTER_MODE("10", "DEVICE(1)") POINTER_MODE("10", "HOST(0)"), classic),
                 LINEAR);
    assert_gives(joined(POINTER_MODE("10", "DEVICE(1)") HEADER("cublasDestroy_v2")
                            POINTER("handle", "10"),
                        classic),
                 LINEAR);
    assert_gives(
        replaced(replaced(lt, "beta=0", "beta=?"), "OP_T", "OP_T pointerMode=POINTER_MODE_DEVICE"),
        on_device);
}

TEST(a_stride_of_zero_is_a_broadcast)
{
    const char *log = replaced(classic, "GemmEx", "GemmStridedBatchedEx");
    assert_gives(replaced(log, "i!  computeType",
                          ARGUMENT("strideA", "0") ARGUMENT("strideB", "21312") ARGUMENT(
                              "strideC", "7104") ARGUMENT("batchCount", "4") "i!  computeType"),
                 LINEAR ",batch=4,broadcast=b");
    log = replaced(lt, "ld=576] C", "ld=576 batchCount=4 stridedBatchOffset=21312] C");
    assert_gives(replaced(log, "ld=192] comp", "ld=192 batchCount=4 stridedBatchOffset=7104] comp"),
                 LINEAR ",batch=4,broadcast=b");
}

TEST(a_bias_and_an_activation_are_kept)
{
    assert_gives(replaced(lt, "OP_T", "OP_T epilogue=EPILOGUE_RELU"), LINEAR ",activation=relu");
    assert_gives(replaced(lt, "OP_T", "OP_T epilogue=EPILOGUE_GELU_BIAS biasPointer=0x100"),
                 LINEAR ",activation=gelu_tanh,bias=column");
    assert_gives(replaced(lt, "OP_T", "OP_T epilogue=EPILOGUE_BIAS biasDataType=R_16BF"),
                 LINEAR ",bias=column_bf16");
    assert_gives(replaced(tunable, "Gemm", "GemmAndBias"), LINEAR ",bias=column");
}

TEST(each_matrix_has_its_own_order)
{
    assert_gives(replaced(lt, "cols=192 ld=576", "cols=192 ld=192 order=ORDER_ROW"),
                 "37x192x576,dtype=f32,trans=nn");
    assert_gives(replaced(lt, "ld=192] comp", "ld=37 order=ORDER_ROW] comp"),
                 "192x37x576,dtype=f32,trans=nt");
}

TEST(calls_that_cannot_be_served_are_counted_by_reason)
{
    assert_skips(replaced(classic, "GemmEx", "Zgemm_v2"), UNSERVED_TYPE, "cublasZgemm_v2");
    assert_skips(replaced(classic, "R_32F(0)", "R_8U(8)"), UNSERVED_TYPE, "CUDA_R_8U");
    assert_skips(replaced(classic, "R_32F(0)", "R_16F(2)"), UNSERVED_TYPE, "differs");
    assert_skips(replaced(classic, "GemmEx", "GemmBatchedEx"), UNSERVED_OPERATION, "BatchedEx");
    assert_skips(replaced(classic, "val=37", "val=-1"), UNSERVED_INVALID, "n is -1");
    assert_skips(replaced(lt, "R_32F", "R_4F_E2M1"), UNSERVED_TYPE, "R_4F_E2M1");
    assert_skips(replaced(lt, "OP_T", "OP_T epilogue=EPILOGUE_GELU_AUX"), UNSERVED_EPILOGUE, "AUX");
    assert_skips(replaced(lt, "OP_T", "OP_T aScalePointer=0x10"), UNSERVED_SCALING, "scale_a");
    assert_skips(replaced(lt, "ld=576", "ld=576 order=ORDER_COL32"), UNSERVED_LAYOUT, "COL32");
    assert_skips(replaced(tunable, "float", "c10::complex<float>"), UNSERVED_TYPE, "complex");
}

/* The call with weights of one type and activations of another, and more in its descriptor. */
static const char *lt_of(const char *weights, const char *activations, const char *more)
{
    char compute[512];
    snprintf(compute, sizeof compute, "OP_T %s", more);
    return replaced(replaced(replaced(lt, "R_32F", weights), "R_32F", activations), "OP_T",
                    compute);
}

#define SCALED(a, b) "aScalePointer=0x10 bScalePointer=0x20 aScaleMode=" a " bScaleMode=" b
#define FP8_LT(more) lt_of("R_8F_E4M3", "R_8F_E4M3", more)
#define FP8_LINEAR "37x192x576,dtype=e4m3,trans=nt,out=f32"

TEST(fp8_calls_keep_their_types_scale_modes_and_fast_accumulation)
{
    assert_gives(lt_of("R_8F_E4M3", "R_8F_E5M2", "aScalePointer=0x10 bScalePointer=0x0"),
                 "37x192x576,dtype=e5m2,trans=nt,out=f32,dtype_b=e4m3,scale_b=tensor");
    assert_gives(FP8_LT(SCALED("OUTER_VEC_32F", "OUTER_VEC_32F") " fastAccumulationFlag=1"),
                 FP8_LINEAR ",scale_a=row,scale_b=column,fast_sums=1");
    assert_gives(FP8_LT(SCALED("BLK128x128_32F", "VEC128_32F") " fastAccumulationFlag=1"),
                 FP8_LINEAR ",scale_a=1x128,scale_b=128x128");
    assert_gives(FP8_LT("epilogue=EPILOGUE_BIAS"), FP8_LINEAR ",bias=column_bf16");
    assert_gives(replaced(lt, "OP_T", "OP_T fastAccumulationFlag=1"), LINEAR);

    assert_skips(FP8_LT(SCALED("VEC32_UE8M0", "VEC32_UE8M0")), UNSERVED_SCALING, "VEC32_UE8M0");
    assert_skips(FP8_LT(SCALED("VEC128_32F", "VEC128_32F")), UNSERVED_SCALING, "128x128");
    assert_skips(FP8_LT("amaxDPointer=0x30"), UNSERVED_SCALING, "amaxDPointer");
    assert_skips(replaced(FP8_LT(""), "Ddesc=[type=R_32F", "Ddesc=[type=R_8F_E4M3"), UNSERVED_TYPE,
                 "d.dtype");
}

TEST(int8_calls_are_served_where_k_runs_along_memory)
{
    const char *log = replaced(replaced(classic, "R_32F(0)", "R_8I(3)"), "R_32F(0)", "R_8I(3)");
    assert_gives(log, "37x192x576,dtype=i8,trans=nt,out=f32");
    log = replaced(log, "R_32F(0)", "R_32I(10)");
    assert_gives(log, "37x192x576,dtype=i8,trans=nt");
    assert_skips(replaced(log, "OP_T(1)", "OP_N(0)"), UNSERVED_LAYOUT, "only A transposed");
    assert_gives(replaced(lt_of("R_8I", "R_8I", ""), "Ddesc=[type=R_32F", "Ddesc=[type=R_32I"),
                 "37x192x576,dtype=i8,trans=nt");
}

TEST(tunableops_scaled_rows_give_their_types_scales_and_bias)
{
    static const char row[] = "ScaledGemmTunableOp_Float8_e4m3fn_Float8_e5m2_BFloat16_TN,"
                              "tn_192_37_576_ld_576_576_192_rw_0_bias_None\n";
    static const char by_tensor[] =
        "37x192x576,dtype=e5m2,trans=nt,dtype_b=e4m3,scale_a=tensor,scale_b=tensor";
    assert_gives(row, by_tensor);
    assert_contains(listing.tally.note, "fast_sums");
    assert_gives(replaced(row, "_rw_0_bias_None", ""), by_tensor);
    assert_gives(
        replaced(row, "0_bias_None", "1_bias_Half"),
        "37x192x576,dtype=e5m2,trans=nt,bias=column_f16,dtype_b=e4m3,scale_a=row,scale_b=column");
    assert_skips(replaced(row, "e4m3fn", "e4m3fnuz"), UNSERVED_TYPE, "fnuz");
    assert_skips(replaced(row, "_rw_0_bias_None\n", ""), UNSERVED_INCOMPLETE, "ScaledGemm");
    assert_refused(listing_read_text(replaced(row, "rw_0", "rw_2"), NULL), STATUS_INVALID, "_rw_0");
}

TEST(other_output_and_other_calls_are_passed_over)
{
    assert_gives(joined("M,N,K,TFLOPS\n1,2,3,4\n{\"step\": 1}\n 10%|#  |\r", lt), LINEAR);
    assert_gives(joined("[rank0]: ", lt), LINEAR);
    assert_gives(joined(replaced(replaced(lt, "Trace", "Api"), "OP_T", "OP_N"), lt), LINEAR);
    assert_gives(replaced(classic, "i!  lda", "Hi! loss=0.5\ni!  lda"), LINEAR);
    assert_gives(joined(classic, HEADER("cublasSgemv_v2") ARGUMENT("m", "5") PLAIN_TRAILER),
                 LINEAR);
    assert_gives(joined(classic, lt), LINEAR);

    assert_ok(listing_read_text(replaced(lt, "Trace", "Api"), NULL));
    assert_contains(listing.tally.note, "CUBLASLT_LOG_LEVEL=2");
}

TEST(threads_never_make_one_problem_out_of_two_calls)
{
    assert_gives(replaced(classic, "i!Process",
                          HEADER("cublasSetStream_v2") POINTER("handle", "20")
                              TRAILER("20", "CUBLAS_TF32_TENSOR_OP_MATH") "i!Process"),
                 LINEAR);

    /* Two calls' lines take turns, and then a third call is logged in peace. */
    char other[sizeof classic];
    char log[3 * sizeof classic] = "";
    snprintf(other, sizeof other, "%s", replaced(classic, "val=37", "val=11"));
    for (size_t at = 0, length = 0; classic[at]; at += length) {
        length = strcspn(classic + at, "\n") + 1;
        text_append(log, sizeof log, "%.*s%.*s", (int)length, classic + at, (int)length,
                    other + at);
    }
    assert_ok(listing_read_text(joined(log, classic), NULL));
    assert_string_equal(listing.text, LINEAR "\n");
    assert_unserved(UNSERVED_INCOMPLETE, 2);
}

TEST(a_record_cut_at_any_byte_is_read_right_or_counted)
{
    /* From where each shows that it is a GEMM's. */
    const char *const logs[][2] = {{classic, "mEx"}, {lt, "Matmul"}};
    for (int i = 0; i < COUNT_OF(logs); i++) {
        const char *log = logs[i][0];
        for (int length = (int)(strstr(log, logs[i][1]) - log) + 1; log[length]; length++) {
            char cut[sizeof classic];
            snprintf(cut, sizeof cut, "%.*s", length, log);
            assert_ok(listing_read_text(cut, NULL));
            assert_string_equal(listing.text, listing.count ? LINEAR "\n" : "");
            assert_unserved(UNSERVED_INCOMPLETE, 1 - listing.count);

            /* A second process may append to it. */
            assert_ok(listing_read_text(joined(cut, log), NULL));
            assert_string_equal(listing.text, LINEAR "\n");
            assert_that(length > (int)strlen(log) / 2 || shapes_unserved(&listing.tally) == 1,
                        "not counted: %s", cut);
        }
    }
    assert_ok(listing_read_text(joined(strstr(classic, "i!  lda"), classic), NULL));
    assert_unserved(UNSERVED_INCOMPLETE, 1);
}

TEST(tunableop_results_and_old_files_are_read)
{
    assert_gives("Validator,PT_VERSION,2.4.0\r\n"
                 "GemmTunableOp_float_TN,tn_192_37_576,Default,inf,{ a: \"b\", c: 1 }\r\n",
                 LINEAR);
    assert_gives("\"GemmTunableOp_float_TN\";\"tn_192_37_576_ld_576_576_192\"", LINEAR);
    assert_gives(joined("Our calls\n", tunable), LINEAR);
    assert_refused(listing_read_text(joined("GEMM_FLOAT_TN,TN_1_2_3\n", tunable), NULL),
                   STATUS_INVALID, "input:1: the row must start");
    assert_gives("GemmStridedBatchedTunableOp_float_TN,tn_192_37_576_B_4\n", LINEAR ",batch=4");
    assert_refused(listing_read_text(joined(tunable, "GemmTunableOp_float_TN,tn_1_2\n"), NULL),
                   STATUS_INVALID, "input:2: the parameters are 'tn_1_2'");
    assert_ok(listing_read_text(joined(tunable, "GemmTunableOp_float_TN,tn_192_37_57"), NULL));
    assert_string_equal(listing.text, LINEAR "\n");
    assert_unserved(UNSERVED_INCOMPLETE, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(three_real_logs_of_one_run_give_the_same_row_major_problems),
        scratch_test(addresses_and_leading_dimensions_set_the_alignment),
        scratch_test(the_compute_type_or_the_math_mode_allows_tf32),
        scratch_test(types_come_from_the_arguments_or_the_functions_name),
        scratch_test(beta_is_the_logs_or_else_the_options),
        scratch_test(a_pointer_mode_holds_for_the_later_calls_of_its_handle),
        scratch_test(a_stride_of_zero_is_a_broadcast),
        scratch_test(a_bias_and_an_activation_are_kept),
        scratch_test(each_matrix_has_its_own_order),
        scratch_test(calls_that_cannot_be_served_are_counted_by_reason),
        scratch_test(fp8_calls_keep_their_types_scale_modes_and_fast_accumulation),
        scratch_test(int8_calls_are_served_where_k_runs_along_memory),
        scratch_test(tunableops_scaled_rows_give_their_types_scales_and_bias),
        scratch_test(other_output_and_other_calls_are_passed_over),
        scratch_test(threads_never_make_one_problem_out_of_two_calls),
        scratch_test(a_record_cut_at_any_byte_is_read_right_or_counted),
        scratch_test(tunableop_results_and_old_files_are_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
