/* Problems and variants as text. */
#include "host/operations.h"
#include "host/pattern.h"
#include "tests/support/check.h"
#include "tests/support/problems.h"

enum { MOST_KEPT = 64 };

static struct expansion {
    int count;
    struct problem problems[MOST_KEPT];
} expansion;

static status keep(const struct problem *problem, void *user)
{
    (void)user;
    expansion.problems[expansion.count++ % MOST_KEPT] = *problem;
    return STATUS_OK;
}

static status expand(const char *text)
{
    static struct pattern pattern;
    expansion.count = 0;
    TRY(pattern_parse(text, &pattern));
    return pattern_expand(&pattern, keep, NULL);
}

static void assert_reads_as(const char *text, const char *expected)
{
    struct problem problem = problem_from(text);
    assert_string_equal(problem_format(&problem).text, expected);
}

TEST(every_spelling_of_a_problem_has_one_text)
{
    static const char *const spellings[] = {
        "300x4096x512",
        "300X4096X512",
        "m=300,n=4096,k=512",
        "gemm:k=512,n=4096,m=300,beta=0.0,layout=row,align_a=256",
        "gemm: M = 300, N = 4096, K = 512, DTYPE = BF16",
        "gemm:m=4096,n=300,k=512,layout=col,trans=tn",
    };
    for (int i = 0; i < COUNT_OF(spellings); i++)
        assert_reads_as(spellings[i], "gemm:m=300,n=4096,k=512,dtype=bf16,trans=nt");
}

TEST(only_what_differs_from_packed_operands_is_written)
{
    assert_reads_as("m=8,n=9,k=64,dtype=f32,trans=tn,beta=-0.5,align_a=4,align_c=4",
                    "gemm:m=8,n=9,k=64,dtype=f32,trans=tn,beta=1,align_a=4");
}

#define SQUARE "gemm:m=64,n=64,k=64,dtype=bf16,trans=nt"

TEST(what_cannot_matter_to_a_batch_or_an_epilogue_is_dropped)
{
    assert_reads_as(SQUARE ",batch=1,broadcast=ab,out=bf16,bias=none,epilogue=,transposed=1",
                    SQUARE);
    assert_reads_as(SQUARE ",out=f32,bias=row_f32,residual=scalar_bf16",
                    SQUARE ",out=f32,bias=row,residual=scalar_bf16");
    assert_reads_as("m=1,n=1,k=1,dtype=tf32x3,out=f32", "gemm:m=1,n=1,k=1,dtype=tf32x3,trans=nt");
    assert_reads_as(
        "m=64,n=64,k=64,layout=col,trans=tn,batch=2,broadcast=a,bias=row_f32,epilogue=row",
        SQUARE ",batch=2,broadcast=b,bias=column_f32,epilogue=\"row\",transposed=1");
}

TEST(the_packed_alignment_follows_the_outputs_type_gating_and_the_batch)
{
    static const struct {
        const char *text;
        int64_t bytes;
    } rows[] = {
        {"m=8,n=4,k=8", 8},
        {"m=8,n=4,k=8,out=f32", 16},
        {"m=8,n=4,k=8,gated=1", 4},
        {"m=8,n=4,k=8,out=f32,residual=element_f16", 8},
        {"m=1048576,n=1048576,k=8,batch=2", 8},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        struct problem problem = problem_from(rows[i].text);
        assert_int_equal(gemm_of(&problem).align_c, rows[i].bytes);
    }
}

TEST(a_text_may_be_bare_in_either_quotes_or_a_whole_cell)
{
    static const char *const spellings[] = {
        "m=64,n=64,epilogue= row==col?fmaxf(acc,0):1 ,k=64",
        "m=64,n=64,epilogue=\"row==col?fmaxf(acc,0):1\",k=64",
        "m=64,n=64,k=64,epilogue = 'row==col?fmaxf(acc\\x2c0):1'",
    };
    for (int i = 0; i < COUNT_OF(spellings); i++)
        assert_reads_as(spellings[i], SQUARE ",epilogue=\"row==col?fmaxf(acc,0):1\"");
    assert_ok(expand("m=64,n=64,epilogue='acc', \"acc==1\",k=64,128"));
    assert_int_equal(expansion.count, 4);

    static struct pattern pattern;
    int field = pattern_field(&gemm_operation, "epilogue");
    pattern_init(&pattern, &gemm_operation);
    assert_ok(pattern_set(&pattern, field, "s0, \\n"));
    assert_string_equal(texts_get(pattern.values[field][0]), "s0, \\n");
}

TEST(any_text_survives_as_printable_ascii)
{
    static const char awkward[] = "\"'\\,=: \nx1\xff";
    struct random random = {6};
    for (int i = 0; i < 300; i++) {
        char text[LONGEST_TEXT + 1] = "";
        int64_t length = i < 3 ? LONGEST_TEXT : random_between(&random, 1, 20);
        for (int64_t at = 0; at < length; at++)
            text[at] = (char)(i == 0  ? 1
                              : i % 2 ? awkward[random_between(&random, 0, sizeof awkward - 2)]
                                      : random_between(&random, 1, 255));
        struct problem problem = problem_from(SQUARE ",epilogue=acc,transposed=1");
        struct gemm g = gemm_of(&problem);
        assert_ok(texts_intern("epilogue", text, &g.epilogue));
        problem = gemm_problem(&g);
        struct problem_text written = problem_format(&problem);
        for (const char *at = written.text; *at; at++)
            assert_true(*at >= ' ' && *at <= '~' && *at != '\'');
        struct problem read = problem_from(written.text);
        assert_true(problem_equal(&read, &problem));
    }
}

TEST(a_range_of_batches_gives_one_in_each_bucket)
{
    static const int64_t expected[] = {1, 2, 4, 8, 16, 20};
    assert_ok(expand(SQUARE ",batch=1..20"));
    assert_int_equal(expansion.count, COUNT_OF(expected));
    for (int i = 0; i < COUNT_OF(expected); i++) {
        assert_int_equal(gemm_of(&expansion.problems[i]).batch, expected[i]);
        assert_true(gemm_operation.flops(&expansion.problems[i]) == 0x1p19 * (double)expected[i]);
    }
}

TEST(any_calls_problem_survives_its_text)
{
    struct random random = {2};
    for (int i = 0; i < 5000; i++) {
        struct gemm_call call = random_call(&random);
        struct problem problem = problem_of_call(&call, NULL);
        struct problem read = problem_from(problem_format(&problem).text);
        assert_that(problem_equal(&read, &problem), "%s", problem_format(&problem).text);
        assert_ok(read.operation->settle(&read));
        assert_true(problem_equal(&read, &problem));
    }
}

TEST(lists_give_every_combination_once)
{
    assert_ok(expand("gemm:m=1,8,32,n=64,k=64,dtype=bf16,f16,trans=nn,tt"));
    assert_int_equal(expansion.count, 12);
    for (int i = 0; i < expansion.count; i++)
        for (int j = 0; j < i; j++)
            assert_false(problem_equal(&expansion.problems[i], &expansion.problems[j]));
}

TEST(a_range_gives_its_largest_size_in_each_bucket)
{
    struct random random = {3};
    for (int round = 0; round < 500; round++) {
        long first = (long)random_between(&random, 1, 1 << random_between(&random, 0, 14));
        long last = first + (long)random_between(&random, 0, 1 << random_between(&random, 0, 14));
        char text[64];
        snprintf(text, sizeof text, "%ld..%ldx64x64", first, last);
        assert_ok(expand(text));
        int64_t next = first;
        for (int i = 0; i < expansion.count; i++) {
            int64_t m = gemm_of(&expansion.problems[i]).m;
            assert_int_equal(m, min64(size_bucket(next), last));
            next = m + 1;
        }
        assert_int_equal(next, last + 1);
    }
}

TEST(bad_text_is_refused_with_its_cause)
{
    static const char *const rows[][2] = {
        {"", "MxNxK"},
        {"64x64", "MxNxK"},
        {"1x2x3x4", "MxNxK"},
        {"64xx64", "n must be"},
        {"-1x2x3", "'-1'"},
        {"1.5x2x3", "'1.5'"},
        {"4,096x64x64", "'096'"},
        {"0x2x3", "m is 0"},
        {"99999999999999999999x1x1", "too large"},
        {"9999999999x9999999999x1", "too large"},
        {"9..3x1x1", "backwards"},
        {"1..9223372036854775807,1..9223372036854775807x1x1", "more than"},
        {"1..65536x1..65536x1..65536,1..65536", "more than"},
        {"conv:m=1", "'conv'"},
        {"gemm:", "no field"},
        {"gemm:m=1,n=1", "k is missing"},
        {"m=1,n=1,k=1,size=2", "'size'"},
        {"m=1,n=1,k=1,m=2", "m is given twice"},
        {"m=1,n=1,k=1,dtype=int8", "'int8'"},
        {"m=1,n=1,k=1,trans=", "trans must be"},
        {"m=1,n=1,k=1,beta=nan", "beta must be"},
        {"m=1,n=1,k=1,align_a=24", "align_a is 24"},
        {"m=1,n=1,k=1,dtype=f64,align_c=4", "align_c is 4"},
        {"m=1,n=1,k=1,out=f32,align_c=2", "align_c is 2"},
        {"m=1,n=1,k=1,batch=0", "batch is 0"},
        {"m=9,n=9,k=9,batch=9223372036854775807", "too large"},
        {"m=2,n=1,k=1,gated=1", "n is 1"},
        {"m=1,n=2,k=1,gated=1,layout=col", "m is 1"},
        {"m=1,n=1,k=1,out=", "same, f32, f16"},
        {"m=1,n=1,k=1,bias=row_tf32", "scalar_f64, not 'row_tf32'"},
        {"m=1,n=1,k=1,in2=row", "in2 is given"},
        {"m=1,n=1,k=1,epilogue='acc", "closing '"},
        {"m=1,n=1,k=1,epilogue='acc\\", "bad escape"},
        {"m=1,n=1,k=1,epilogue='\\x00'", "bad escape"},
        {"m=1,n=1,k=1,epilogue='acc'+1", "'+1'"},
        {"m=1,n=1,k=1,epilogue=acc,s0", "no field 's0'"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        assert_that(expand(rows[i][0]) == STATUS_INVALID, "'%s' was not refused", rows[i][0]);
        assert_contains(failure_text(), rows[i][1]);
        assert_int_equal(expansion.count, 0);
    }
}

TEST(mangled_text_is_either_read_or_refused_with_a_sentence)
{
    static const char alphabet[] = "0199.,=:xm -\xff";
    struct random random = {4};
    for (int i = 0; i < 20000; i++) {
        char text[] = "gemm:m=1..40,n=4096,k=8,16,dtype=f16,beta=1,align_a=16";
        for (int64_t changes = random_between(&random, 1, 3); changes > 0; changes--) {
            int64_t at = random_between(&random, 0, sizeof text - 2);
            text[at] = RANDOM_CHOICE(&random, alphabet);
        }
        failure_set("%s", "");
        status outcome = expand(text);
        assert_that(outcome == STATUS_OK ? expansion.count > 0
                                         : outcome == STATUS_INVALID && failure_text()[0],
                    "'%s' gave status %d", text, (int)outcome);
    }
}

TEST(any_variant_of_any_family_survives_its_text)
{
    struct random random = {5};
    for (const struct operation *const *operation = operations; *operation; operation++) {
        for (int i = 0; i < 100 * (*operation)->family_count; i++) {
            const struct family *family = (*operation)->families[i % (*operation)->family_count];
            struct variant variant = variant_default(family);
            struct variant read;
            assert_ok(variant_parse(*operation, family->name, &read));
            assert_true(variant_equal(&read, &variant));
            for (int knob = 0; knob < family->knob_count; knob++)
                variant.knobs[knob] = (int)random_between(&random, family->knobs[knob].lowest,
                                                          family->knobs[knob].highest);
            assert_ok(variant_parse(*operation, variant_format(&variant).text, &read));
            assert_true(variant_equal(&read, &variant));
        }
    }
}

TEST(a_bad_variant_is_refused_with_what_would_do)
{
    const struct family *family = gemm_operation.families[0];
    const char *knob = family->knobs[0].name;
    static const char *const endings[] = {"", "=", "=two", "=1x", "=-99999", "=99999999999"};
    struct variant variant;
    char text[VARIANT_TEXT_SIZE];
    assert_refused(variant_parse(&gemm_operation, "unheard_of", &variant), STATUS_INVALID,
                   family->name);
    snprintf(text, sizeof text, "%s:unheard_of=1", family->name);
    assert_refused(variant_parse(&gemm_operation, text, &variant), STATUS_INVALID, knob);
    for (int i = 0; i < COUNT_OF(endings); i++) {
        snprintf(text, sizeof text, "%s:%s%s", family->name, knob, endings[i]);
        assert_refused(variant_parse(&gemm_operation, text, &variant), STATUS_INVALID, knob);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_of_a_problem_has_one_text),
        cmocka_unit_test(only_what_differs_from_packed_operands_is_written),
        cmocka_unit_test(what_cannot_matter_to_a_batch_or_an_epilogue_is_dropped),
        cmocka_unit_test(the_packed_alignment_follows_the_outputs_type_gating_and_the_batch),
        cmocka_unit_test(a_text_may_be_bare_in_either_quotes_or_a_whole_cell),
        cmocka_unit_test(any_text_survives_as_printable_ascii),
        cmocka_unit_test(a_range_of_batches_gives_one_in_each_bucket),
        cmocka_unit_test(any_calls_problem_survives_its_text),
        cmocka_unit_test(lists_give_every_combination_once),
        cmocka_unit_test(a_range_gives_its_largest_size_in_each_bucket),
        cmocka_unit_test(bad_text_is_refused_with_its_cause),
        cmocka_unit_test(mangled_text_is_either_read_or_refused_with_a_sentence),
        cmocka_unit_test(any_variant_of_any_family_survives_its_text),
        cmocka_unit_test(a_bad_variant_is_refused_with_what_would_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
