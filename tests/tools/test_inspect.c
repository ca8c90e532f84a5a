/* The inspecting verbs as a user runs them, with no driver and on the driver double. */
#include <sys/stat.h>

#include "autotune/record_file.h"
#include "tests/support/fake_cuda/fake_cuda.h"
#include "tests/support/printed.h"

#define FOR_ARCH(arch, ...) RUN(with_no_driver, JITGEMM_COMMAND, __VA_ARGS__, "--arch", arch)
#define WITH_GPU(...) RUN(with_fake_driver, JITGEMM_COMMAND, __VA_ARGS__)

/* Its odd sizes leave few kernels to compile. */
#define SMALL "9x9x9"
#define LARGE "4096x4096x4096"
#define PLAIN "plain:tile_m=16,tile_n=16"

static json_t *item(const json_t *object, const char *key, size_t index)
{
    json_t *value = json_array_get(member(object, key), index);
    assert_present(value);
    return value;
}

static json_t *item_with(const json_t *list, const char *key, const char *value)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (strcmp(text(json_array_get(list, i), key), value) == 0)
            return json_array_get(list, i);
    assert_that(false, "no %s is %s", key, value);
}

static bool is_set(const json_t *object, const char *key)
{
    return json_is_true(member(object, key));
}

static void require_nvdisasm(void)
{
    struct outcome outcome = FOR_ARCH("sm_80", "sass", SMALL, "--variant", PLAIN, "--lines");
    if (strstr(outcome.err, "no nvdisasm"))
        skip();
    assert_succeeded(outcome);
}

TEST(bad_input_fails_with_its_cause_before_any_work)
{
    assert_fails(FOR_ARCH("sm_90", "explain", "1,2x9x9"), "explain takes one problem");
    assert_fails(FOR_ARCH("sm_90", "explain", SMALL, "--html", "my.cu"), "must end in .html");
    assert_fails(FOR_ARCH("sm_90", "explain", SMALL, "--html", "/absent/a.html"), "/absent/a.html");
    assert_fails(FOR_ARCH("sm_80", "explain", SMALL, "--variant", "split"), "needs a Hopper GPU");
    assert_fails(FOR_ARCH("sm_90", "diff", SMALL), "--against");
    assert_fails(FOR_ARCH("sm_90", "diff", SMALL, "--against", "plain", "--code", "c"), "ptx or");
    assert_fails(RUN(with_no_driver, JITGEMM_COMMAND, "source", SMALL), "--arch");
    assert_fails(WITH_GPU("run", SMALL, "--once", "--tune", "measure"), "never tunes");
    assert_false(file_exists(scratch_path("cache").text));
}

TEST(lines_of_source_stand_among_the_ptx_and_nothing_of_them_is_cached)
{
    struct outcome outcome =
        FOR_ARCH("sm_80", "ptx", "m=9,n=9,k=9,epilogue=acc*s0+77", "--variant", PLAIN, "--lines");
    assert_succeeded(outcome);
    assert_contains(outcome.out, "\n// gemm/plain.cu:");
    assert_contains(outcome.out, "\n// epilogue:1: acc*s0+77\n");
    assert_lacks(outcome.out, ".loc\t");
    assert_lacks(outcome.out, ".debug_str");
    assert_int_equal(scratch_count(".cubin"), 1);
}

TEST(sass_has_machine_code_and_on_request_its_lines)
{
    scratch_share_cubins();
    require_nvdisasm();
    json_t *plain = succeeded(FOR_ARCH("sm_80", "sass", SMALL, "--variant", PLAIN, "--json"));
    assert_contains(text(plain, "sass"), "FFMA");
    assert_lacks(text(plain, "sass"), "plain.cu");
    assert_lacks(text(plain, "sass"), "GPR");
    assert_contains(FOR_ARCH("sm_80", "sass", SMALL, "--variant", PLAIN, "--lines").out,
                    "\n// gemm/plain.cu:");
}

static void name_disassembler(const char *name, const char *script)
{
    struct path path = scratch_write(name, script);
    assert_int_equal(chmod(path.text, 0700), 0);
    setenv("JITGEMM_DISASSEMBLER", path.text, 1);
}

TEST(a_disassembler_gets_the_cubin_and_its_failure_is_passed_on)
{
    scratch_share_cubins();
    name_disassembler("a $name; of cuobjdump", "#!/bin/sh\nhead -c 4 \"$1\"; echo \" $2\"\n");
    assert_string_equal(FOR_ARCH("sm_80", "sass", SMALL, "--variant", PLAIN).out,
                        "\177ELF --dump-sass\n");
    assert_fails(FOR_ARCH("sm_80", "sass", SMALL, "--variant", PLAIN, "--lines"), "neither lines");
    name_disassembler("old", "#!/bin/sh\necho half; echo too new for me >&2; exit 3\n");
    assert_fails(FOR_ARCH("sm_80", "sass", SMALL, "--variant", PLAIN), "3: too new for me");

    setenv("JITGEMM_DISASSEMBLER", scratch_path("absent").text, 1);
    assert_fails(FOR_ARCH("sm_80", "sass", SMALL, "--variant", PLAIN), "JITGEMM_DISASSEMBLER");
    struct outcome table = FOR_ARCH("sm_80", "explain", SMALL, "--tune", "estimate");
    assert_succeeded(table);
    assert_contains(table.out, "PTX instructions");
    assert_contains(table.err, "counting PTX, not SASS");
}

static void assert_dumped(const char *suffix, const char *expected)
{
    char *dumped = file_read(scratch_file(suffix, 0).text, NULL);
    assert_string_equal(dumped, expected);
    free(dumped);
}

TEST(source_and_the_dump_agree_whether_the_kernel_is_compiled_or_cached)
{
    static const char problem[] = "m=9,n=9,k=9,epilogue=acc+77";
    setenv("JITGEMM_DUMP_DIR", scratch_path("new/first").text, 1);
    json_t *all = succeeded(FOR_ARCH("sm_80", "source", problem, "--variant", PLAIN, "--json"));
    assert_string_equal(json_string_value(item(all, "options", 0)), "--gpu-architecture=sm_80");
    assert_dumped("/gemm/plain.cu", text(member(all, "sources"), text(all, "file")));
    assert_dumped("/log.txt", text(all, "log"));

    setenv("JITGEMM_DUMP_DIR", scratch_path("second").text, 1);
    struct outcome plain = RUN(with_no_driver, "JITGEMM_NVRTC=/absent", JITGEMM_COMMAND, "source",
                               problem, "--variant", PLAIN, "--arch", "sm_80");
    assert_int_equal(scratch_count("/kernel.cubin"), 2);
    char *options = file_read(scratch_file("/options.txt", 1).text, NULL);
    assert_contains(options, "\n-DTILE_M=16\n");
    assert_contains(plain.out, options);
    assert_contains(plain.out, "\nacc+77\n");
    free(options);
    assert_dumped("/kernel.ptx", FOR_ARCH("sm_80", "ptx", problem, "--variant", PLAIN).out);
}

TEST(a_failed_compile_is_dumped_and_a_failed_dump_fails_nothing)
{
    setenv("JITGEMM_DUMP_DIR", scratch_path("dump").text, 1);
    assert_fails(FOR_ARCH("sm_80", "ptx", "m=9,n=9,k=9,epilogue=oops", "--variant", PLAIN), "oops");
    assert_int_equal(scratch_count("/log.txt"), 1);
    assert_int_equal(scratch_count("/kernel.ptx"), 0);

    setenv("JITGEMM_DUMP_DIR", scratch_write("file", "").text, 1);
    setenv("JITGEMM_LOG", "1", 1);
    struct outcome outcome = FOR_ARCH("sm_80", "ptx", SMALL, "--variant", PLAIN);
    assert_succeeded(outcome);
    assert_contains(outcome.err, "cannot write to JITGEMM_DUMP_DIR");
}

TEST(diff_lists_only_what_differs)
{
    scratch_share_cubins();
    json_t *all = succeeded(FOR_ARCH("sm_80", "diff", SMALL, "--variant", PLAIN, "--against",
                                     "tile_n=64", "--code", "ptx", "--json"));
    assert_string_equal(text(all, "against"), "plain:tile_m=16,tile_n=64");
    const json_t *changes = member(all, "changes");
    assert_int_equal(json_object_size(member(changes, "parameters")), 1);
    assert_string_equal(json_string_value(item(member(changes, "options"), "-DTILE_N", 1)), "64");
    assert_true(json_object_size(member(changes, "instructions")) > 0);
    assert_contains(text(all, "code"), "\n+fma.rn.f32 \t%f, %f, %f, %f;\n");

    struct outcome same = FOR_ARCH("sm_90", "diff", LARGE, "--against", "band=3");
    assert_contains(same.out, "the same code");
    assert_lacks(same.out, "instructions");
    assert_fails(FOR_ARCH("sm_80", "diff", SMALL, "--variant", PLAIN, "--against", "tile=1"),
                 "--against: family plain has no parameter 'tile'");
}

static json_t *explained(const char *arch, const char *problem)
{
    return succeeded(FOR_ARCH(arch, "explain", problem, "--tune", "estimate", "--json"));
}

TEST(explain_names_the_path_of_each_architecture)
{
    scratch_share_cubins();
    const json_t *path = member(explained("sm_90", LARGE), "path");
    assert_true(is_set(path, "wgmma") && is_set(path, "tma"));
    assert_false(is_set(path, "cp_async") || is_set(path, "local_memory"));
    path = member(explained("sm_80", LARGE), "path");
    assert_contains(text(path, "verdict"), "mma.sync. Copies by cp.async.");
    assert_contains(text(member(explained("sm_75", SMALL), "path"), "verdict"), "No tensor cores");
}

TEST(without_a_gpu_explain_says_what_is_unknown_and_what_was_ruled_out)
{
    scratch_share_cubins();
    const json_t *all = explained("sm_80", LARGE);
    assert_true(json_is_null(member(all, "gpu")) && json_is_null(member(all, "us")));
    const json_t *roofline = member(all, "roofline");
    assert_string_equal(text(roofline, "ceilings"), "published");
    assert_true(json_is_null(member(roofline, "tflops")) &&
                json_is_null(member(roofline, "share")));
    assert_near(json_number_value(member(roofline, "intensity")), 4096.0 / 3, 1e-4);

    const json_t *first = item(all, "candidates", 0);
    assert_true(is_set(first, "chosen") && json_is_null(member(first, "us")));
    assert_true(json_equal(member(first, "resources"), member(all, "resources")));
    const json_t *hopper = item_with(member(all, "families"), "family", "persistent");
    assert_int_equal(count(hopper, "legal"), 0);
    assert_contains(text(item(hopper, "objections", 0), "reason"), "Hopper");
    const json_t *mma = item_with(member(all, "families"), "family", "mma");
    assert_true(count(mma, "legal") > 0 && count(item(mma, "objections", 0), "count") > 0);
}

TEST(a_family_alone_is_enough_where_its_defaults_cannot_serve)
{
    static const char packed[] = "m=16,n=512,k=512,dtype=f16,dtype_b=int4";
    scratch_share_cubins();
    assert_contains(FOR_ARCH("sm_90", "source", packed, "--variant", "skinny").err,
                    "skinny:swap=1");
    assert_contains(WITH_GPU("run", packed, "--variant", "skinny").out, "skinny:swap=1");
    assert_fails(FOR_ARCH("sm_90", "source", packed, "--variant", "skinny:swap=0"), "swap is 1");
}

TEST(a_wgmma_is_seen_to_use_all_its_sums)
{
    scratch_share_cubins();
    require_nvdisasm();
    struct outcome outcome = FOR_ARCH("sm_90", "explain", LARGE, "--variant", "persistent",
                                      "--tune", "estimate", "--json");
    /* CUDA 13's nvdisasm cannot follow the registers in a cubin of CUDA 12. */
    if (strstr(outcome.err, "Old format"))
        skip();
    const json_t *row = item(member(succeeded(outcome), "instructions"), "sass", 0);
    assert_string_equal(text(row, "opcode"), "HGMMA.64x128x16.F32.BF16");
    assert_int_equal(count(row, "registers_each"), 64);
}

/* As a race that met a wrong kernel, in a release with one more family, would have left it. */
static void add_rejection_to_record(const char *reason)
{
    struct path path = scratch_file(".json", 0);
    json_t *record = json_load_file(path.text, 0, NULL);
    json_object_del(record, "checksum");
    json_array_append_new(
        member(record, "candidates"),
        json_pack("{ss si ss}", "variant", "gone:a=1", "model_ns", 1000, "rejected", reason));
    char *packed = record_file_pack(record);
    file_write(path.text, packed, strlen(packed));
    free(packed);
    json_decref(record);
}

TEST(with_a_gpu_explain_tunes_once_and_shows_the_race)
{
    scratch_share_cubins();
    const json_t *all = succeeded(WITH_GPU("explain", SMALL, "--json"));
    assert_string_equal(text(all, "origin"), "tuned");
    assert_near(json_number_value(member(all, "us")), FAKE_KERNEL_NS / 1e3, 1e-3);
    assert_string_equal(text(member(all, "roofline"), "ceilings"), "measured");
    const json_t *winner = item(all, "candidates", 0);
    assert_string_equal(text(winner, "variant"), text(all, "variant"));
    assert_string_equal(text(winner, "round"), "final");
    assert_contains(text(all, "why"), "the final round");
    for (size_t i = 0; i < json_array_size(member(all, "candidates")); i++)
        assert_true(count(member(item(all, "candidates", i), "resources"), "blocks_per_sm") > 0);

    add_rejection_to_record("wrong result: 5 bad elements");
    struct outcome table = WITH_GPU("explain", SMALL);
    assert_contains(table.out, "(origin: record)");
    assert_contains(table.out, "gone:a=1\n        rejected: wrong result: 5 bad elements");
}

TEST(the_page_needs_nothing_else_and_keeps_the_users_text_as_text)
{
    scratch_share_cubins();
    struct path path = scratch_path("page.html");
    assert_succeeded(WITH_GPU("explain", "m=9,n=9,k=9,epilogue=acc/*<script>*/", "--variant", PLAIN,
                              "--tune", "estimate", "--html", path.text));
    assert_int_equal(scratch_count(".json"), 0);
    char *page = file_read(path.text, NULL);
    static const char *const wanted[] = {
        "&#60;script&#62;",          "class=chosen", "class=roof", "of the roof",
        "<i class=k>fma.rn.f32</i>", "</html>"};
    static const char *const unwanted[] = {"<script", "<link", "src=", "http", "nan", "inf "};
    for (int i = 0; i < COUNT_OF(wanted); i++)
        assert_contains(page, wanted[i]);
    *strstr(page, "<h2>Code") = '\0';
    for (int i = 0; i < COUNT_OF(unwanted); i++)
        assert_lacks(page, unwanted[i]);
    assert_lacks(page + strlen(page) + 1, "<script");
    free(page);
}

TEST(a_users_kernel_shows_its_own_lines_its_local_memory_and_no_model)
{
    scratch_write("pick.cuh", "__device__ float pick(const float *t, int i)\n"
                              "{\n"
                              "    return 3 * t[i & 63];\n"
                              "}\n");
    struct path file = scratch_write(
        "my.cu", "#include \"pick.cuh\"\n"
                 "#pragma jitgemm arguments int n = 64, in float x[n], out float y[n]\n"
                 "#pragma jitgemm tune THREADS = 64, 2048\n"
                 "#pragma jitgemm kernel mine grid(1) block(THREADS)\n"
                 "#pragma jitgemm reference plain grid(1) block(64)\n"
                 "__global__ void plain(int n, const float *x, float *y) { y[0] = x[0]; }\n"
                 "__global__ void mine(int n, const float *x, float *y)\n"
                 "{\n"
                 "    float table[64];\n"
                 "    for (int i = 0; i < n; i++) table[i & 63] = x[i];\n"
                 "    y[threadIdx.x] = pick(table, threadIdx.x);\n"
                 "}\n");
    assert_contains(FOR_ARCH("sm_90", "ptx", file.text, "--lines").out,
                    "\n// pick.cuh:3: return 3 * t[i & 63];\n");
    const json_t *all = explained("sm_90", file.text);
    assert_true(is_set(member(all, "path"), "local_memory"));
    assert_int_equal(count(member(all, "resources"), "stack_bytes"), 256);
    assert_true(json_is_null(member(item(all, "candidates", 0), "model_us")));
    assert_contains(text(item(item(all, "families", 0), "objections", 0), "reason"), "1024");
}

TEST(once_makes_one_call_with_line_information_and_no_race)
{
    scratch_share_cubins();
    setenv("JITGEMM_DUMP_DIR", scratch_path("dump").text, 1);
    const json_t *result =
        item(succeeded(WITH_GPU("run", SMALL, "--once", "--json")), "results", 0);
    assert_string_equal(text(result, "origin"), "model");
    assert_string_equal(text(result, "check"), "ok");
    assert_true(json_is_null(member(result, "us")));
    assert_int_equal(scratch_count(".json"), 0);
    int with_lines = 0;
    for (int i = 0; i < scratch_count("/options.txt"); i++) {
        char *options = file_read(scratch_file("/options.txt", i).text, NULL);
        with_lines += strstr(options, "--generate-line-info") != NULL;
        free(options);
    }
    assert_int_equal(with_lines, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(bad_input_fails_with_its_cause_before_any_work),
        scratch_test(lines_of_source_stand_among_the_ptx_and_nothing_of_them_is_cached),
        scratch_test(sass_has_machine_code_and_on_request_its_lines),
        scratch_test(a_disassembler_gets_the_cubin_and_its_failure_is_passed_on),
        scratch_test(source_and_the_dump_agree_whether_the_kernel_is_compiled_or_cached),
        scratch_test(a_failed_compile_is_dumped_and_a_failed_dump_fails_nothing),
        scratch_test(diff_lists_only_what_differs),
        scratch_test(explain_names_the_path_of_each_architecture),
        scratch_test(without_a_gpu_explain_says_what_is_unknown_and_what_was_ruled_out),
        scratch_test(a_family_alone_is_enough_where_its_defaults_cannot_serve),
        scratch_test(a_wgmma_is_seen_to_use_all_its_sums),
        scratch_test(with_a_gpu_explain_tunes_once_and_shows_the_race),
        scratch_test(the_page_needs_nothing_else_and_keeps_the_users_text_as_text),
        scratch_test(a_users_kernel_shows_its_own_lines_its_local_memory_and_no_model),
        scratch_test(once_makes_one_call_with_line_information_and_no_race),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
