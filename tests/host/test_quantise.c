/* The calls that quantise, dequantise and pack: what they refuse, and what they launch. */
#include "host/quantise/arguments.h"
#include "host/quantise/header.h"
#include "tests/support/launches.h"
#include "tests/support/problems.h"

static void *far(int index)
{
    return (void *)((uintptr_t)index << 40);
}

static jit_quantise_args legal(jit_dtype format)
{
    jit_quantise_args args;
    jit_quantise_args_init(&args, sizeof args);
    args.rows = 100;
    args.columns = 257;
    args.values = (jit_output){far(1), 257, 25700, JIT_BF16};
    args.codes = (jit_output){far(2), 257, 25700, format};
    args.scales = (jit_output){far(3), 17, 1700, format == JIT_INT4 ? JIT_F16 : 0};
    return args;
}

#define assert_change_refused(format, change, code, words)                                         \
    do {                                                                                           \
        jit_quantise_args args = legal(format);                                                    \
        change;                                                                                    \
        assert_refused(jit_quantise(&args, NULL), JIT_ERROR_##code, words);                        \
    } while (0)

TEST(bad_sizes_and_types_are_named)
{
    assert_refused(jit_quantise(NULL, NULL), JIT_ERROR_INVALID, "args is NULL");
    assert_change_refused(JIT_I8, args.size = 8, INVALID, "jit_quantise_args_init");
    assert_change_refused(JIT_I8, args.rows = -1, INVALID, "rows is -1");
    assert_change_refused(JIT_I8, args.rows = INT64_MAX, UNSUPPORTED,
                          "rows is 9223372036854775807");
    assert_change_refused(JIT_I8, args.columns = INT64_MAX, UNSUPPORTED, "at most 2^36");
    assert_change_refused(JIT_I8, args.batch = 1LL << 31, UNSUPPORTED, "batch is 2147483648");
    assert_change_refused(JIT_I8, args.tune = 9, INVALID, "tune is 9");
    assert_change_refused(JIT_I8, args.values.dtype = JIT_F64, UNSUPPORTED, "values.dtype is 5");
    assert_change_refused(JIT_I8, args.codes.dtype = JIT_I32, UNSUPPORTED, "codes.dtype is 9");
    assert_change_refused(JIT_I8, args.codes.dtype = 0, INVALID, "codes.dtype is 0");
    assert_change_refused(JIT_E4M3, args.scales.dtype = JIT_F16, UNSUPPORTED, "JIT_F32 or 0");
    assert_change_refused(JIT_INT4, args.scales.dtype = JIT_F32, UNSUPPORTED,
                          "JIT_F16 or JIT_BF16");
    assert_change_refused(JIT_MXFP4, args.scales.dtype = JIT_E4M3, UNSUPPORTED, "e8m0");
}

TEST(features_of_another_format_are_refused)
{
    assert_change_refused(JIT_E4M3, args.per = JIT_PER_COLUMN, UNSUPPORTED, "per is 2");
    assert_change_refused(JIT_E4M3, args.per = 6, INVALID, "per is 6");
    assert_change_refused(JIT_E4M3, args.group = 128, INVALID, "only 4-bit codes have groups");
    assert_change_refused(JIT_INT4, args.per = JIT_PER_ROW, INVALID, "only 8-bit codes");
    assert_change_refused(JIT_INT4, args.group = 96, INVALID, "group is 96");
    assert_change_refused(JIT_NVFP4, args.group = 32, INVALID, "groups of 16");
    assert_change_refused(JIT_I8, args.zero_points = far(4), INVALID, "zero_points");
    assert_change_refused(JIT_MXFP4, args.tensor_scale = far(4), INVALID, "tensor_scale");
}

TEST(bad_layouts_are_named)
{
    assert_change_refused(JIT_I8, args.values.ld = 256, INVALID, "values.ld is 256");
    assert_change_refused(JIT_MXFP4, args.codes.ld = 128, INVALID, "hold 129");
    assert_change_refused(JIT_NVFP4, args.scales.ld = 16, INVALID, "scales.ld is 16");
    assert_change_refused(JIT_I8, args.codes.data = NULL, INVALID, "codes.data is NULL");
    assert_change_refused(JIT_NVFP4, args.scales.data = NULL, INVALID, "scales.data is NULL");
    assert_change_refused(JIT_I8, (args.scales.data = NULL, args.given_scales = 1), INVALID,
                          "scales.data is NULL");
    assert_change_refused(JIT_I8, args.values.data = (void *)3, INVALID, "not aligned");
    assert_change_refused(JIT_NVFP4, args.tensor_scale = (void *)2, INVALID, "tensor_scale is 0x2");
    assert_change_refused(JIT_I8, (args.batch = 2, args.codes.stride = 257), INVALID, "overlap");
    assert_change_refused(JIT_I8, (args.batch = 2, args.scales.stride = 0), INVALID, "overlap");
}

TEST(a_batch_may_share_the_scales_that_it_reads)
{
    jit_quantise_args args = legal(JIT_E4M3);
    struct quantise quantise;
    struct quantise_call call;
    args.batch = 2;
    args.given_scales = 1;
    args.per = JIT_PER_ROW;
    args.scales.stride = 0;
    assert_ok(quantise_read_problem(&args, ACTION_QUANTISE, &quantise));
    assert_ok(quantise_read_call(&args, &quantise, NULL, &call));
    assert_int_equal(call.scales.ld, 1);
    assert_int_equal(call.scales.stride, 0);
}

TEST(an_empty_call_needs_no_memory)
{
    jit_quantise_args args = legal(JIT_INT4);
    size_t bytes = 1;
    args.columns = 0;
    args.values.data = args.codes.data = args.scales.data = NULL;
    assert_ok(jit_quantise(&args, NULL));
    assert_ok(jit_dequantise(&args, NULL));
    assert_ok(jit_pack(&args, JIT_PACK_FORMAT, NULL, NULL));
    assert_ok(jit_pack_bytes(&args, JIT_PACK_FORMAT, &bytes));
    assert_int_equal(bytes, 0);
}

TEST(packing_needs_a_known_format_and_an_aligned_place)
{
    jit_quantise_args args = legal(JIT_NVFP4);
    size_t bytes = 0;
    args.batch = 3;
    assert_ok(jit_pack_bytes(&args, JIT_PACK_FORMAT, &bytes));
    assert_int_equal(bytes, 3 * (256 + 2 * 3 * (4096 + 512)));
    assert_refused(jit_pack_bytes(&args, JIT_PACK_FORMAT, NULL), JIT_ERROR_INVALID,
                   "bytes is NULL");
    assert_refused(jit_pack_bytes(&args, 0, &bytes), JIT_ERROR_INVALID, "format is 0");
    assert_refused(jit_pack(&args, 2, far(4), NULL), JIT_ERROR_UNSUPPORTED, "format is 2");
    assert_refused(jit_pack(&args, 1, NULL, NULL), JIT_ERROR_INVALID, "packed is NULL");
    assert_refused(jit_pack(&args, 1, (void *)64, NULL), JIT_ERROR_INVALID, "128 bytes");
    args = legal(JIT_E4M3);
    assert_refused(jit_pack(&args, 1, far(4), NULL), JIT_ERROR_UNSUPPORTED, "only int4");
}

TEST(no_flipped_bit_leaves_a_header_saying_the_same)
{
    struct problem problem =
        problem_from("quantise:rows=100,columns=257,format=int4,group_size=64,action=pack");
    struct quantise quantise = quantise_of(&problem);
    struct packed_header header = header_for(&quantise);
    unsigned char copy[JIT_PACK_HEADER_BYTES] = {0};
    memcpy(copy, &header, sizeof header);
    jit_packed sound = {sizeof sound};
    assert_ok(jit_pack_read_header(copy, sizeof copy, &sound));
    for (size_t bit = 0; bit < 8 * sizeof copy; bit++) {
        jit_packed read = {sizeof read};
        copy[bit / 8] ^= (unsigned char)(1U << bit % 8);
        if (jit_pack_read_header(copy, sizeof copy, &read) == JIT_OK)
            assert_true(read.rows != sound.rows || read.columns != sound.columns ||
                        read.group != sound.group);
        copy[bit / 8] ^= (unsigned char)(1U << bit % 8);
    }
    assert_refused(jit_pack_read_header(copy, 255, &sound), JIT_ERROR_INVALID, "bytes is 255");
    assert_refused(jit_pack_read_header(NULL, 256, &sound), JIT_ERROR_INVALID, "copy is NULL");
    assert_refused(jit_pack_read_header(copy, 256, NULL), JIT_ERROR_INVALID, "packed is NULL");
    copy[offsetof(struct packed_header, format)] = 2;
    assert_refused(jit_pack_read_header(copy, 256, &sound), JIT_ERROR_UNSUPPORTED, "format is 2");
    copy[0] = 'J';
    assert_refused(jit_pack_read_header(copy, 256, &sound), JIT_ERROR_INVALID, "not jit_pack's");
}

TEST(a_calls_problem_is_that_of_its_text)
{
    jit_quantise_args args = legal(JIT_INT4);
    struct quantise quantise;
    args.group = 128;
    args.zero_points = far(4);
    args.given_scales = 1;
    assert_ok(quantise_read_problem(&args, ACTION_DEQUANTISE, &quantise));
    const char *text = "quantise:rows=100,columns=257,dtype=bf16,format=int4,action=dequantise,"
                       "group_size=128,scale_dtype=f16,zero_points=1";
    struct problem called = quantise_problem(&quantise);
    struct problem written = problem_from(text);
    assert_string_equal(problem_format(&called).text, text);
    assert_true(problem_equal(&called, &written));
}

/* The first has all three kernels, and its binary stands in for the others'. */
TEST(the_largest_problems_launch_within_the_drivers_limits)
{
    static const char *const forms[] = {
        "scales=tensor",
        "scales=row",
        "scales=128x128",
        "format=int4,group_size=128",
        "format=mxfp4,action=pack",
        "dtype=f32,action=dequantise",
    };
    static const char *const sizes[] = {
        "rows=1,columns=1",
        "rows=2147483647,columns=32",
        "rows=1,columns=68719476736",
        "rows=3,columns=5,batch=2147483647",
    };
    struct random random = {1};
    for (int i = 0; i < COUNT_OF(forms) * COUNT_OF(sizes); i++) {
        char text[PROBLEM_TEXT_SIZE];
        snprintf(text, sizeof text, "quantise:%s,%s", sizes[i % COUNT_OF(sizes)],
                 forms[i / COUNT_OF(sizes)]);
        struct problem problem = problem_from(text);
        struct quantise quantise = quantise_of(&problem);
        const struct quantise_call call = quantise_call_for(&quantise);
        assert_ranked_on_any_gpu(&problem, &random);
        check_candidates(&problem, &call, 1, check_as_offered, &random);
    }
    assert_each_family_launched(&quantise_operation);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_sizes_and_types_are_named),
        cmocka_unit_test(features_of_another_format_are_refused),
        cmocka_unit_test(bad_layouts_are_named),
        cmocka_unit_test(a_batch_may_share_the_scales_that_it_reads),
        cmocka_unit_test(an_empty_call_needs_no_memory),
        cmocka_unit_test(packing_needs_a_known_format_and_an_aligned_place),
        cmocka_unit_test(no_flipped_bit_leaves_a_header_saying_the_same),
        cmocka_unit_test(a_calls_problem_is_that_of_its_text),
        roomy_test(the_largest_problems_launch_within_the_drivers_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
