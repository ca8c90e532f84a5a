/* jit_gemm's arguments: which are refused, and the problem that the rest become. */
#include "tests/support/device.h"
#include "tests/support/problems.h"

/* Its sizes all differ, and so do its leading dimensions. */
static const struct gemm_call sound = {
    JIT_ROW_MAJOR, JIT_NO_TRANS,
    JIT_NO_TRANS,  64,
    192,           128,
    JIT_BF16,      {(void *)0x1000, (void *)0x2000, (void *)0x3000, 256, 320, 384, 1, 0},
};

/* The sound call after some statements that change `call`. */
#define CHANGED(...)                                                                               \
    __extension__({                                                                                \
        struct gemm_call call = sound;                                                             \
        __VA_ARGS__;                                                                               \
        call;                                                                                      \
    })

/* None of these calls may reach the driver. */
static jit_status gemm(struct gemm_call call)
{
    long before = fake_calls(NULL);
    jit_status result = call_gemm(&call, NULL);
    assert_int_equal(fake_calls(NULL), before);
    return result;
}

static void assert_invalid(struct gemm_call call, const char *opening)
{
    assert_int_equal(gemm(call), JIT_ERROR_INVALID);
    assert_that(strncmp(jit_last_error(), opening, strlen(opening)) == 0,
                "\"%s\" does not open with \"%s\"", jit_last_error(), opening);
}

static struct problem key(struct gemm_call call)
{
    return problem_of_call(&call, NULL);
}

static bool same_key(struct gemm_call a, struct gemm_call b)
{
    struct problem keys[] = {key(a), key(b)};
    return problem_equal(&keys[0], &keys[1]);
}

TEST(an_unknown_enumerator_is_named)
{
    assert_invalid(CHANGED(call.layout = 0), "layout is 0");
    assert_invalid(CHANGED(call.trans_a = 110), "trans_a is 110");
    assert_invalid(CHANGED(call.trans_b = 114), "trans_b is 114");
    assert_invalid(CHANGED(call.dtype = 0), "dtype is 0");
    assert_invalid(CHANGED(call.dtype = 1000), "dtype is 1000");
}

TEST(a_negative_size_is_named)
{
    assert_invalid(CHANGED(call.m = -1), "m is -1");
    assert_invalid(CHANGED(call.n = INT64_MIN), "n is -9223372036854775808");
    assert_invalid(CHANGED(call.m = 0, call.k = -5), "k is -5");
}

TEST(a_short_leading_dimension_is_named_with_the_length_it_needs)
{
    assert_invalid(CHANGED(call.operands.lda = 64), "lda is 64 but A's rows hold 128 elements");
    assert_invalid(CHANGED(call.layout = JIT_COL_MAJOR, call.operands.ldc = -1),
                   "ldc is -1 but C's columns hold 64 elements");
}

TEST(each_leading_dimension_may_be_its_minimum_and_no_less)
{
    for (int form = 0; form < 8; form++) {
        bool by_columns = form & 1;
        bool trans_a = form & 2;
        bool trans_b = form & 4;
        struct gemm_call call = sound;
        call.layout = by_columns ? JIT_COL_MAJOR : JIT_ROW_MAJOR;
        call.trans_a = trans_a ? JIT_TRANS : JIT_NO_TRANS;
        call.trans_b = trans_b ? JIT_TRANS : JIT_NO_TRANS;
        call.operands.lda = by_columns == trans_a ? call.k : call.m;
        call.operands.ldb = by_columns == trans_b ? call.n : call.k;
        call.operands.ldc = by_columns ? call.m : call.n;
        key(call);

        int64_t *lds[] = {&call.operands.lda, &call.operands.ldb, &call.operands.ldc};
        const char *names[] = {"lda", "ldb", "ldc"};
        for (int i = 0; i < COUNT_OF(lds); i++) {
            --*lds[i];
            assert_invalid(call, names[i]);
            ++*lds[i];
        }
    }
}

TEST(a_null_or_misaligned_pointer_is_named)
{
    assert_invalid(CHANGED(call.operands.a = NULL), "a is NULL");
    assert_invalid(CHANGED(call.layout = JIT_COL_MAJOR, call.operands.b = NULL), "b is NULL");
    assert_invalid(CHANGED(call.operands.c = NULL), "c is NULL");
    assert_invalid(CHANGED(call.operands.a = (void *)0x1001), "a is 0x1001");
    assert_invalid(CHANGED(call.dtype = JIT_TF32, call.operands.b = (void *)0x1002), "b is 0x1002");
    assert_invalid(CHANGED(call.dtype = JIT_F64, call.operands.c = (void *)0x1004), "c is 0x1004");
}

TEST(a_matrix_beyond_the_address_space_is_named)
{
    assert_invalid(CHANGED(call.m = INT64_MAX), "A is too large");
    assert_invalid(CHANGED(call.operands.ldb = INT64_MAX), "B is too large");
    assert_invalid(CHANGED(call.operands.ldc = INT64_MAX / 64), "C is too large");
}

TEST(a_call_that_changes_nothing_succeeds_without_pointers_or_a_driver)
{
    struct gemm_call call = sound;
    call.operands.a = call.operands.b = call.operands.c = NULL;
    struct gemm_call calls[] = {call, call, call, call};
    calls[0].m = calls[1].n = calls[2].k = 0;
    calls[2].operands.beta = calls[3].operands.beta = 1;
    calls[3].operands.alpha = 0;
    for (int i = 0; i < COUNT_OF(calls); i++)
        assert_int_equal(gemm(calls[i]), JIT_OK);
}

TEST(with_no_product_nothing_about_a_or_b_matters)
{
    struct gemm_call empty = CHANGED(call.k = 0, call.operands.alpha = INFINITY);
    assert_true(same_key(empty, CHANGED(call.operands.alpha = 0, call.trans_a = JIT_TRANS,
                                        call.operands.a = NULL, call.operands.ldb = 321)));
    struct gemm_operands operands;
    struct problem problem = problem_of_call(&empty, &operands);
    assert_int_equal(gemm_of(&problem).k, 0);
    assert_true(operands.alpha == 0);
}

TEST(a_column_major_call_is_the_row_major_one_with_its_operands_swapped)
{
    struct random random = {1};
    for (int i = 0; i < 2000; i++) {
        struct gemm_call call = random_call(&random);
        const struct gemm_operands *o = &call.operands;
        struct gemm_call swapped = {
            call.layout == JIT_ROW_MAJOR ? JIT_COL_MAJOR : JIT_ROW_MAJOR,
            call.trans_b,
            call.trans_a,
            call.n,
            call.m,
            call.k,
            call.dtype,
            {o->b, o->a, o->c, o->ldb, o->lda, o->ldc, o->alpha, o->beta},
        };
        struct gemm_operands operands[2];
        struct problem problem = problem_of_call(&call, &operands[0]);
        struct problem other = problem_of_call(&swapped, &operands[1]);
        assert_true(problem_equal(&problem, &other));
        assert_ptr_equal(operands[0].a, operands[1].a);
        assert_ptr_equal(operands[0].b, operands[1].b);
        assert_int_equal(operands[0].lda, operands[1].lda);
        assert_int_equal(operands[0].ldb, operands[1].ldb);
        assert_int_equal(gemm_of(&problem).m, call.layout == JIT_ROW_MAJOR ? call.m : call.n);
    }
}

TEST(the_alignment_class_comes_from_the_pointer_and_the_pitch)
{
    static const struct {
        uintptr_t address;
        int64_t ld, bytes;
    } rows[] = {
        {0x1000, 256, 128}, {0x1080, 192, 128}, {0x1040, 256, 16}, {0x1000, 136, 16},
        {0x1008, 256, 8},   {0x1000, 130, 4},   {0x1002, 256, 2},  {0x1000, 129, 2},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        struct problem problem =
            key(CHANGED(call.operands.a = (void *)rows[i].address, call.operands.lda = rows[i].ld));
        assert_int_equal(gemm_of(&problem).align_a, rows[i].bytes);
    }
}

TEST(calls_that_need_different_kernels_never_share_a_record)
{
    const struct gemm_call calls[] = {
        sound,
        CHANGED(call.layout = JIT_COL_MAJOR),
        CHANGED(call.trans_a = JIT_TRANS),
        CHANGED(call.trans_b = JIT_TRANS),
        CHANGED(call.dtype = JIT_F16),
        CHANGED(call.dtype = JIT_F32),
        CHANGED(call.dtype = JIT_TF32),
        CHANGED(call.dtype = JIT_F64),
        CHANGED(call.operands.alpha = 0),
        CHANGED(call.operands.beta = 1),
        CHANGED(call.operands.lda++),
        CHANGED(call.operands.ldb++),
        CHANGED(call.operands.ldc++),
    };
    for (int i = 0; i < COUNT_OF(calls); i++) {
        for (int j = 0; j < i; j++) {
            struct problem keys[] = {key(calls[i]), key(calls[j])};
            assert_string_not_equal(problem_bucket(&keys[0]).hex, problem_bucket(&keys[1]).hex);
        }
    }
}

TEST(calls_that_one_kernel_serves_share_a_key)
{
    assert_true(same_key(sound, CHANGED(call.operands.alpha = -3, call.operands.beta = -0.0)));
    assert_true(same_key(sound, CHANGED(call.operands.lda += 64, call.operands.c = (void *)0x80)));
    assert_true(same_key(CHANGED(call.operands.beta = 1), CHANGED(call.operands.beta = NAN)));
    assert_true(
        same_key(CHANGED(call.trans_a = JIT_TRANS), CHANGED(call.trans_a = JIT_CONJ_TRANS)));
}

TEST(a_pitch_that_no_tensor_map_holds_counts_as_unaligned)
{
    static const struct {
        int64_t m, ld, bytes;
    } rows[] = {{2, 1LL << 39, 8},
                {2, (1LL << 39) + 1, 2},
                {2, (1LL << 39) - 64, 128},
                {1, 1LL << 39, 128}};
    for (int i = 0; i < COUNT_OF(rows); i++) {
        struct problem problem = key(CHANGED(call.m = rows[i].m, call.operands.lda = rows[i].ld));
        assert_int_equal(gemm_of(&problem).align_a, rows[i].bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unknown_enumerator_is_named),
        cmocka_unit_test(a_negative_size_is_named),
        cmocka_unit_test(a_short_leading_dimension_is_named_with_the_length_it_needs),
        cmocka_unit_test(each_leading_dimension_may_be_its_minimum_and_no_less),
        cmocka_unit_test(a_null_or_misaligned_pointer_is_named),
        cmocka_unit_test(a_matrix_beyond_the_address_space_is_named),
        cmocka_unit_test(a_call_that_changes_nothing_succeeds_without_pointers_or_a_driver),
        cmocka_unit_test(with_no_product_nothing_about_a_or_b_matters),
        cmocka_unit_test(a_column_major_call_is_the_row_major_one_with_its_operands_swapped),
        cmocka_unit_test(the_alignment_class_comes_from_the_pointer_and_the_pitch),
        cmocka_unit_test(calls_that_need_different_kernels_never_share_a_record),
        cmocka_unit_test(calls_that_one_kernel_serves_share_a_key),
        cmocka_unit_test(a_pitch_that_no_tensor_map_holds_counts_as_unaligned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
