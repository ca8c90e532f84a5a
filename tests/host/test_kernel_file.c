/* Reading and compiling a user's kernel file. No driver is needed. */
#include <fcntl.h>
#include <sys/stat.h>

#include "autotune/search.h"
#include "host/kernel/kernel.h"
#include "host/pattern.h"
#include "jit/build.h"
#include "jit/text.h"
#include "jitgemm.h"
#include "tests/support/check.h"
#include "tests/support/problems.h"
#include "tests/support/scratch.h"

#define SAY "#pragma jitgemm "
#define ARGUMENTS SAY "arguments int n = 64, out float y[n]\n"
#define ENTRIES SAY "kernel k grid(n) block(1)\n" SAY "reference k grid(n) block(1)\n"
#define BODY "__global__ void k(int n, float *y) { y[blockIdx.x] = 1; }\n"

static int close_scratch(void **state)
{
    binary_release_all();
    return scratch_close(state);
}

#define file_test(test) cmocka_unit_test_setup_teardown(test, scratch_open, close_scratch)

static struct problem problem_of(const char *name, const char *text)
{
    return problem_from(scratch_write(name, text).text);
}

static struct recipe first_recipe(const struct problem *problem)
{
    const struct target target = target_named("sm_90");
    const struct variant first = variant_default(problem->operation->families[0]);
    return variant_recipe(&first, problem, &target);
}

static status compile(const char *text)
{
    const struct problem problem = problem_of("k.cu", text);
    const struct recipe recipe = first_recipe(&problem);
    const struct binary *binary = NULL;
    return build_one(&recipe, &binary);
}

TEST(a_mistake_in_a_declaration_is_put_down_to_its_line)
{
    static const char *const cases[][2] = {
        {"\n\n" SAY "tnue A = 1\n", "(3): error: expected one of arguments, tune, let"},
        {"/* a\n b */ " SAY "tune A = \\\n 1, 1\n", "(2): error: A has the value 1 twice"},
        {SAY "tune A = 8..1\n", "does not run upwards"},
        {SAY "tune A = 1..1000000000\n", "more than 256 values"},
        {SAY "tune A = 1 << 31\n", "a constant that fits in an int"},
        {SAY "tune A = 1.5\n", "a whole number"},
        {SAY "tune A = 1 2\n", "expected the end of the line before '2'"},
        {SAY "tune A = 1\n" SAY "let A = 2\n", "(2): error: the name A is taken"},
        {SAY "tune A_NAME_OF_MORE_THAN_24_LETTERS = 1\n", "longer than 24"},
        {ARGUMENTS SAY "require n % TILE == 0\n", "(2): error: TILE is not declared above"},
        {ARGUMENTS SAY "require y > 0\n", "y is not a whole number"},
        {ARGUMENTS SAY "require (n > 0\n", "expected ')', but the line ends"},
        {SAY "require ((((((((((((((((((((((((((((((((((1\n", "nested more than 32"},
        {ARGUMENTS ARGUMENTS, "(2): error: `arguments` is given twice"},
        {SAY "arguments const float *x\n", "as in `in float x[n]`"},
        {SAY "arguments float x[4]\n", "as in `in float x[n]`"},
        {SAY "arguments in float4 x[4]\n", "x has the type 'float4'"},
        {SAY "arguments half a = 1\n", "pass a float"},
        {SAY "arguments out float y[4] = 0\n", "make it inout"},
        {SAY "tune A = 1\n" SAY "arguments out float y[A]\n", "cannot name a parameter"},
        {SAY "arguments int n, float a, out float y[n]\n" ENTRIES, "(1): error: a needs a value"},
        {SAY "arguments int n, in float x[n]\n" ENTRIES, "nothing to check"},
        {SAY "arguments int n = 0, out float y[n]\n" ENTRIES, "n is a size, so its default"},
        {SAY "arguments int n, int N, out float y[N]\n" ENTRIES, "N is taken, in some letter"},
        {ARGUMENTS SAY "kernel k grid(1)\n", "expected block(x, y, z)"},
        {ARGUMENTS SAY "kernel k grid(1, 1, 1, 1) block(1)\n", "expected ')'"},
        {ARGUMENTS ENTRIES ENTRIES, "k.cu(2) has declared this already"},
        {SAY "tune A = 1\n" SAY "reference k grid(1) block(A)\n", "cannot depend on a parameter"},
        {ARGUMENTS SAY "kernel k grid(n) block(1)\n", "like `#pragma jitgemm reference NAME"},
        {BODY, "(1): error: the file needs a line like `#pragma jitgemm arguments"},
        {SAY "tolerance 2\n", "a number from 0 to below 1"},
        {SAY "budget 5000\n", "from 1 to 4096"},
        {SAY "flops 1 in int8\n", "expected f16"},
        {"#define H \"h.h\"\n#include H\n", "(2): error: an #include must name its file"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const jit_kernel *kernel = NULL;
        const struct path path = scratch_write("k.cu", cases[i][0]);
        assert_refused(jit_kernel_open(path.text, NULL, &kernel), JIT_ERROR_COMPILE, cases[i][1]);
        assert_contains(jit_last_error(), "/k.cu(");
        assert_null(kernel);
    }
}

TEST(what_is_no_text_file_is_refused)
{
    const jit_kernel *kernel = NULL;
    assert_refused(jit_kernel_open(scratch_path("no.cu").text, NULL, &kernel), JIT_ERROR_INVALID,
                   "no.cu: No such file");
    assert_int_equal(mkfifo(scratch_path("fifo.cu").text, 0600), 0);
    assert_refused(jit_kernel_open(scratch_path("fifo.cu").text, NULL, &kernel), JIT_ERROR_INVALID,
                   "cannot read");
    file_write(scratch_path("wide.cu").text, "\xff\xfe#\0p\0", 6);
    assert_refused(jit_kernel_open(scratch_path("wide.cu").text, NULL, &kernel), JIT_ERROR_INVALID,
                   "save it as UTF-8");
    assert_refused(jit_kernel_open("a\"b.cu", ARGUMENTS ENTRIES, &kernel), JIT_ERROR_INVALID,
                   "no double quote");
    assert_refused(jit_kernel_open(NULL, NULL, &kernel), JIT_ERROR_INVALID, "path is NULL");
}

static bool evaluate(const char *text, int64_t *value)
{
    static struct expressions all;
    struct cursor cursor = {text, {"text", 1}};
    expression parsed = 0;
    assert_ok(expression_parse(&all, &cursor, &parsed));
    assert_string_equal(cursor.at, "");
    return expression_evaluate(&all, parsed, (int64_t[MOST_SLOTS]){0}, value);
}

TEST(expressions_mean_what_they_do_in_c)
{
    static const struct {
        const char *text;
        int64_t value;
    } cases[] = {
        {"2 + 3 * 4 - 1", 13}, {"20 / 3 / 2", 3},        {"-7 / 2", -3},
        {"-7 % 4", -3},        {"1 << 2 + 1", 8},        {"256 >> 2 > 63", 1},
        {"6 & 3 ^ 1 | 8", 11}, {"1 & 2 == 2", 1},        {"1 || 0 && 0", 1},
        {"!5 + !0", 1},        {"0 ? 1 : 0 ? 2 : 3", 3}, {"0x10 <= 16 != 0", 1},
        {"ceil_div(9, 4)", 3}, {"ceil_div(-9, 4)", -2},  {"min(3, max(1, 2)) >= 2", 1},
        {"0 && 1 / 0", 0},     {"2 || 1 / 0", 1},        {"1 ? 5 : 1 / 0", 5},
    };
    static const char *const undefined[] = {"1 / 0",   "1 % 0",         "1 << 63",
                                            "1 >> -1", "(1 << 62) * 2", "(-(1 << 62) * 2) / -1"};
    int64_t value = 0;
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_that(evaluate(cases[i].text, &value) && value == cases[i].value, "%s",
                    cases[i].text);
    for (int i = 0; i < COUNT_OF(undefined); i++)
        assert_that(!evaluate(undefined[i], &value), "%s", undefined[i]);
}

TEST(declarations_in_comments_and_strings_are_not_read)
{
    struct problem problem =
        problem_of("k.cu", "// " SAY "no\n/*\n" SAY "no\n*/\n// \\\n" SAY "no\n"
                           "auto s = R\"x(\n" SAY
                           "no )\"\n)x\"; auto t = \"/*\"; int u = 1'0; char c = '\"';\n"
                           " #  pragma  jitgemm tune A = 1, /* 2, */ 3 // , 4\n" ARGUMENTS ENTRIES);
    assert_int_equal(problem.operation->families[0]->knobs[0].value_count, 2);
}

TEST(the_integers_that_expressions_name_are_the_problem)
{
    const struct path path = scratch_write(
        "a:b=c.cu", SAY "arguments out float y[m][n], int seed = 7, int m, uint8_t n = 8\n" SAY
                        "require m % 2 == 0\n" ENTRIES);
    char text[sizeof path + 32];
    snprintf(text, sizeof text, "%s:M=6", path.text);
    const struct problem problem = problem_from(text);
    assert_contains(problem_format(&problem).text, "/a:b=c.cu:m=6,n=8");
    const struct problem again = problem_from(problem_format(&problem).text);
    assert_true(problem_equal(&problem, &again));
    assert_true(problem.operation->bytes(&problem) == 6 * 8 * 4);
    snprintf(text, sizeof text, "%s:6x8", path.text);
    assert_int_equal(problem_from(text).values[1], 8);

    static const char *const refusals[][2] = {{"", "m is missing"},
                                              {":seed=1", "no field 'seed': it has m, n"},
                                              {":m=3", "c.cu(2) requires m % 2 == 0"},
                                              {":m=2,n=256", "n is 256"}};
    for (int i = 0; i < COUNT_OF(refusals); i++) {
        static struct pattern pattern;
        snprintf(text, sizeof text, "%s%s", path.text, refusals[i][0]);
        status outcome = pattern_parse(text, &pattern);
        assert_refused(outcome ? outcome : pattern_expand(&pattern, NULL, NULL), STATUS_INVALID,
                       refusals[i][1]);
    }
    assert_false(pattern_names_kernel("gemm:m=1,n=1,k=1,epilogue=acc.cu"));
}

TEST(the_key_is_the_content_wherever_and_however_it_is_saved)
{
    assert_int_equal(mkdir(scratch_path("other").text, 0700), 0);
    scratch_write("h.h", ARGUMENTS);
    scratch_write("other/h.h", "\xef\xbb\xbf" SAY "arguments int n = 64, out float y[n]\r\n");
    const struct problem here = problem_of("k.cu", "#include \"h.h\"\n" ENTRIES);
    const struct problem there = problem_of("other/renamed.cu", "#include \"h.h\"\r\n" ENTRIES);
    assert_string_equal(problem_bucket(&here).hex, problem_bucket(&there).hex);
    assert_true(problem_is_written(&here, problem_format(&there).text));
    assert_ptr_equal(problem_from(scratch_path("other/../k.cu").text).operation, here.operation);
}

TEST(another_space_is_tuned_anew_but_keeps_the_cubins)
{
    const struct problem before = problem_of("k.cu", SAY "tune A = 1, 2\n" ARGUMENTS ENTRIES);
    const struct problem after = problem_of("k.cu", SAY "tune A = 1, 2, 4\n" ARGUMENTS ENTRIES);
    const struct recipe recipes[] = {first_recipe(&before), first_recipe(&after)};
    assert_string_not_equal(problem_bucket(&before).hex, problem_bucket(&after).hex);
    assert_string_equal(recipe_digest(&recipes[0]).hex, recipe_digest(&recipes[1]).hex);
}

static void assert_code_has(const struct problem *problem, const char *part)
{
    const struct recipe recipe = first_recipe(problem);
    const struct binary *binary = NULL;
    assert_ok(build_one(&recipe, &binary));
    char *ptx = binary_stored_ptx(binary);
    assert_present(ptx);
    assert_contains(ptx, part);
    free(ptx);
}

TEST(case_9_an_edit_that_keeps_a_headers_size_and_time_gives_new_code)
{
    assert_int_equal(mkdir(scratch_path("lib").text, 0700), 0);
    setenv("JITGEMM_INCLUDE", scratch_path("lib").text, 1);
    scratch_write("outer.h", "#pragma once\n#include <inner.h>\n#include \"outer.h\"\n");
    const struct path inner = scratch_write("lib/inner.h", "#define VALUE 1111\n");
    const struct problem before =
        problem_of("k.cu", "#include \"outer.h\"\n" ARGUMENTS ENTRIES
                           "__global__ void k(int n, int *y) { *y = VALUE; }\n");
    struct stat about;
    assert_int_equal(stat(inner.text, &about), 0);
    scratch_write("lib/inner.h", "#define VALUE 2222\n");
    const struct timespec times[] = {about.st_atim, about.st_mtim};
    assert_int_equal(utimensat(AT_FDCWD, inner.text, times, 0), 0);

    const struct problem after = problem_from(scratch_path("k.cu").text);
    assert_string_not_equal(problem_bucket(&before).hex, problem_bucket(&after).hex);
    /* What was opened before is compiled as it was then. */
    assert_code_has(&before, ", 1111;");
    assert_code_has(&after, ", 2222;");
}

TEST(a_header_that_is_only_asked_about_counts_too)
{
    const struct problem without = problem_of(
        "k.cu",
        "#if defined(__has_include) && __has_include( \"h.h\" ) && \\\n!__has_include(<no.h>)\n"
        "#define VALUE 2222\n#else\n#define VALUE 1111\n#endif\n" ARGUMENTS ENTRIES
        "__global__ void k(int n, int *y) { *y = VALUE + __LINE__; }\n");
    assert_code_has(&without, ", 1121;");
    scratch_write("h.h", "");
    const struct problem with = problem_from(scratch_path("k.cu").text);
    assert_code_has(&with, ", 2232;");
}

TEST(the_compiler_reads_no_header_whose_edits_would_go_unnoticed)
{
    scratch_write("h.h", "");
    const struct kernel *kernel = NULL;
    assert_refused(kernel_open(scratch_path("k.cu").text, "#include_next \"h.h\"\n", &kernel),
                   STATUS_MISTAKE, "k.cu(1): error: use #include");
}

TEST(stray_blanks_in_a_declaration_and_a_name_in_capitals_do_no_harm)
{
    const struct problem problem =
        problem_of("K.CU", "#pragma\xc2\xa0jitgemm\ttune A = 1, \\ \t\r\n 2,\xc2\xa0"
                           "3\r\n" ARGUMENTS ENTRIES);
    assert_int_equal(problem.operation->families[0]->knobs[0].value_count, 3);
}

TEST(a_file_written_for_nvcc_compiles_or_is_told_how_to)
{
    assert_ok(compile("#include <cuda.h>\n#include <string.h>\n" ARGUMENTS ENTRIES BODY
                      "#ifndef __CUDACC_RTC__\n#include <iostream>\n"
                      "int main() { k<<<1, 1>>>(0, 0); }\n#endif\n"));
    assert_refused(compile(ARGUMENTS ENTRIES BODY "void go() { k<<<1, 1>>>(0, 0); }\n"),
                   STATUS_COMPILE, "#ifndef __CUDACC_RTC__");
}

TEST(the_compiler_points_at_the_users_line)
{
    scratch_write("h.h", "\n" SAY "tune A = \\\n 1\nint f() { return missing; }\n");
    assert_refused(compile("#include \"h.h\"\n" ARGUMENTS ENTRIES BODY), STATUS_COMPILE,
                   "/h.h(4): error: identifier \"missing\"");
    assert_refused(compile(ARGUMENTS ENTRIES "__global__ void k(int, float *) { oops; }\n"),
                   STATUS_COMPILE, "/k.cu(4): error");
    assert_refused(compile(ARGUMENTS ENTRIES), STATUS_COMPILE, "/k.cu(2): error: identifier \"k\"");
}

TEST(the_signature_must_match_the_arguments)
{
    static const char *const cases[][2] = {
        {"int n", "k must take the 2 arguments"},
        {"long n, float *y", "parameter 1 of k must be of the type int"},
        {"float n, float *y", "parameter 1 of k"},
        {"int n, const double *y", "parameter 2 of k must be a pointer to float"},
        {"int n, long y", "parameter 2 of k"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char text[256];
        snprintf(text, sizeof text, "%s__global__ void k(%s) {}", ARGUMENTS ENTRIES, cases[i][0]);
        assert_refused(compile(text), STATUS_COMPILE, cases[i][1]);
        assert_contains(failure_text(), "/k.cu(2): error");
    }
    assert_ok(compile(ARGUMENTS ENTRIES "__global__ void k(unsigned, float4 *__restrict__) {}"));
}

TEST(it_may_include_our_headers_the_standard_ones_and_cudas)
{
    assert_ok(compile(
        SAY "let DTYPE = 3\n"
            "#include \"device/mma.cuh\"\n#include <cstdint>\n#include <math.h>\n"
            "#include <float.h>\n" SAY "tune T = 1\n" ARGUMENTS ENTRIES
            "__global__ void k(std::int32_t, float *y) { *y = fminf(INFINITY, FLT_MAX); }"));
    status outcome =
        compile("#include <stdint.h>\n#include <cuda_fp16.h>\n#include <mma.h>\n" ARGUMENTS ENTRIES
                "__global__ void k(int, float *y) { *y = __half(*y); }");
    /* The toolkit that tools/quickstart fetches has only some of the headers. */
    if (outcome != STATUS_OK && strstr(failure_text(), "open source file"))
        skip();
    assert_ok(outcome);
}

static struct candidates rank(const char *declarations)
{
    static struct problem problem;
    static struct target target;
    char text[1024] = ARGUMENTS;
    text_append(text, sizeof text, "%s%s", declarations, SAY "reference r grid(1) block(1)\n");
    problem = problem_of("k.cu", text);
    target = target_named("sm_90");
    struct candidates candidates;
    assert_ok(candidates_rank(&problem, &target, &candidates));
    return candidates;
}

TEST(the_space_is_what_the_requirements_and_cuda_allow_in_the_files_order)
{
    struct candidates all =
        rank(SAY "tune T = 2048, 512, 0, 32..96 step 32\n" SAY "tune S = 1, 3\n" SAY
                 "require n % T == 0 || T > n && CAPABILITY == 90\n" SAY
                 "kernel k grid(SM_COUNT) block(T) shared(S * T * 200)\n");
    static const char *const expected[] = {"k:T=512,S=1", "k:T=32,S=1", "k:T=32,S=3", "k:T=64,S=1",
                                           "k:T=64,S=3",  "k:T=96,S=1", "k:T=96,S=3", "reference"};
    assert_int_equal(all.count, COUNT_OF(expected));
    for (int i = 0; i < all.count; i++)
        assert_string_equal(variant_format(&all.items[i].variant).text, expected[i]);
    candidates_free(&all);
}

TEST(a_vast_space_is_sampled_all_over)
{
    char text[512] = "";
    for (int name = 'A'; name <= 'H'; name++)
        text_append(text, sizeof text, SAY "tune %c = 1..256\n", name);
    text_append(text, sizeof text,
                SAY "require A == B && C == D\n" SAY "kernel k grid(1) block(1)\n");
    struct candidates sample = rank(text);
    assert_int_equal(sample.count, LARGEST_BUDGET + 1);
    assert_string_equal(variant_format(&sample.items[0].variant).text,
                        "k:A=1,B=1,C=1,D=1,E=1,F=1,G=1,H=1");
    int high = 0;
    for (int i = 0; i < LARGEST_BUDGET; i++)
        high += sample.items[i].variant.knobs[0] > 128;
    assert_in_range(high, LARGEST_BUDGET / 3, 2 * LARGEST_BUDGET / 3);
    candidates_free(&sample);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        file_test(a_mistake_in_a_declaration_is_put_down_to_its_line),
        file_test(what_is_no_text_file_is_refused),
        cmocka_unit_test(expressions_mean_what_they_do_in_c),
        file_test(declarations_in_comments_and_strings_are_not_read),
        file_test(the_integers_that_expressions_name_are_the_problem),
        file_test(the_key_is_the_content_wherever_and_however_it_is_saved),
        file_test(another_space_is_tuned_anew_but_keeps_the_cubins),
        file_test(case_9_an_edit_that_keeps_a_headers_size_and_time_gives_new_code),
        file_test(a_header_that_is_only_asked_about_counts_too),
        file_test(the_compiler_reads_no_header_whose_edits_would_go_unnoticed),
        file_test(stray_blanks_in_a_declaration_and_a_name_in_capitals_do_no_harm),
        file_test(a_file_written_for_nvcc_compiles_or_is_told_how_to),
        file_test(the_compiler_points_at_the_users_line),
        file_test(the_signature_must_match_the_arguments),
        file_test(it_may_include_our_headers_the_standard_ones_and_cudas),
        file_test(the_space_is_what_the_requirements_and_cuda_allow_in_the_files_order),
        file_test(a_vast_space_is_sampled_all_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
