/* jit_gemm_ex's whole way, with the real families on the driver double. */
#include "jit/counters.h"
#include "jitgemm.h"
#include "tests/support/device.h"

enum { SIDE = 256 };

static jit_input allocate(int64_t rows, int64_t ld, jit_dtype dtype)
{
    return (jit_input){device_allocate((size_t)(rows * ld) * sizeof(double)), ld, 0, dtype};
}

static jit_gemm_args layer(int64_t m, int64_t n, int64_t k, jit_dtype dtype)
{
    jit_gemm_args args;
    jit_gemm_args_init(&args, sizeof args);
    args.m = m;
    args.n = n;
    args.k = k;
    args.trans_b = JIT_TRANS;
    args.a = allocate(m, k, dtype);
    args.b = allocate(n, k, dtype);
    args.d = (jit_output){(void *)allocate(m, n, dtype).data, n, 0, dtype};
    args.tune = JIT_TUNE_ESTIMATE;
    return args;
}

TEST(the_calls_tuning_mode_overrides_the_environments)
{
    jit_gemm_args args = layer(SIDE, SIDE, SIDE, JIT_BF16);
    setenv("JITGEMM_TUNE", "not read", 1);
    assert_ok(jit_gemm_ex(&args, NULL));
    assert_int_equal(scratch_count(".json"), 0);
    args.m--;
    args.tune = JIT_TUNE_DEFAULT;
    assert_refused(jit_gemm_ex(&args, NULL), JIT_ERROR_INVALID, "JITGEMM_TUNE");
}

TEST(with_the_callers_workspace_of_any_size_the_library_allocates_none)
{
    static const int64_t shapes[][3] = {{64, 64, 65536}, {2047, 2047, 2047}};
    for (int i = 0; i < COUNT_OF(shapes); i++) {
        jit_gemm_args args = layer(shapes[i][0], shapes[i][1], shapes[i][2], JIT_BF16);
        size_t wanted = 0;
        long launches = fake_calls("LaunchKernelEx");
        assert_ok(jit_gemm_ex_workspace(&args, NULL, &wanted));
        assert_int_equal(fake_calls("LaunchKernelEx"), launches);
        long loads = fake_calls("ModuleLoadData");
        args.workspace = device_allocate(wanted + 1);
        for (int halves = 0; halves <= 2; halves++) {
            args.workspace_bytes = wanted * halves / 2;
            assert_ok(jit_gemm_ex(&args, NULL));
        }
        assert_int_equal(fake_calls("ModuleLoadData"), loads);
        device_assert_tidy();
    }
}

TEST(a_text_compiles_once_wherever_it_lies_and_whatever_its_scalars)
{
    char text[] = "row == col ? fmaxf(acc, s0) : in1 + batch // a comment";
    jit_gemm_args args = layer(SIDE, SIDE, SIDE, JIT_BF16);
    args.epilogue = "row == col ? fmaxf(acc, s0) : in1 + batch // a comment";
    args.in[1] = allocate(SIDE, SIDE, JIT_F32);
    assert_ok(jit_gemm_ex(&args, NULL));
    long compiled = counter_read(COUNTER_COMPILED);
    args.epilogue = text;
    args.s[0] = 2;
    assert_ok(jit_gemm_ex(&args, NULL));
    assert_int_equal(counter_read(COUNTER_COMPILED), compiled);
    assert_int_equal(fake_calls("ModuleLoadData"), 1);
    text[strlen("row ")] = '>';
    assert_ok(jit_gemm_ex(&args, NULL));
    assert_int_equal(fake_calls("ModuleLoadData"), 2);
}

TEST(a_text_may_have_any_arithmetic_type)
{
    static const char *const texts[] = {"acc * 0.5", "row", "acc > 0"};
    static const jit_dtype dtypes[] = {JIT_F32, JIT_F64};
    for (int i = 0; i < COUNT_OF(texts) * COUNT_OF(dtypes); i++) {
        jit_gemm_args args = layer(8, 8, 8, dtypes[i % COUNT_OF(dtypes)]);
        args.epilogue = texts[i / COUNT_OF(dtypes)];
        assert_ok(jit_gemm_ex(&args, NULL));
    }
}

TEST(any_mistake_in_a_text_is_put_down_to_its_line)
{
    static const char *const rows[][2] = {
        {"acc * in0", "epilogue(1): error: identifier \"in0\""},
        {"acc\n+ bias\n+ 1", "epilogue(2): error: identifier \"bias\""},
        {"acc\n+", "epilogue(2)"},
        {"fmaxf(acc, 0", "epilogue(1)"},
        {"(acc", "epilogue(1)"},
        {"acc)", "epilogue(1)"},
        {"return acc;", "epilogue(1)"},
        {"acc /*", "epilogue("},
        {"&acc", "epilogue(1)"},
        {" ", "epilogue(1)"},
    };
    jit_gemm_args args = layer(SIDE, SIDE, SIDE, JIT_BF16);
    for (int i = 0; i < COUNT_OF(rows); i++) {
        args.epilogue = rows[i][0];
        assert_refused(jit_gemm_ex(&args, NULL), JIT_ERROR_COMPILE, rows[i][1]);
    }
}

TEST(a_mistake_ends_a_race_and_the_cached_mode_says_what_to_warm)
{
    jit_gemm_args args = layer(SIDE, SIDE, SIDE, JIT_BF16);
    args.epilogue = "acc +";
    for (args.tune = JIT_TUNE_MEASURE; args.tune <= JIT_TUNE_EXHAUSTIVE; args.tune++)
        assert_refused(jit_gemm_ex(&args, NULL), JIT_ERROR_COMPILE, "epilogue(1)");
    args.tune = JIT_TUNE_CACHED;
    assert_refused(jit_gemm_ex(&args, NULL), JIT_ERROR_NOT_CACHED, "epilogue=\"acc +\"'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        compiling_test(the_calls_tuning_mode_overrides_the_environments),
        compiling_test(with_the_callers_workspace_of_any_size_the_library_allocates_none),
        compiling_test(a_text_compiles_once_wherever_it_lies_and_whatever_its_scalars),
        compiling_test(a_text_may_have_any_arithmetic_type),
        compiling_test(any_mistake_in_a_text_is_put_down_to_its_line),
        compiling_test(a_mistake_ends_a_race_and_the_cached_mode_says_what_to_warm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
