/* How a process finds the driver and NVRTC, and what it says when it cannot. */
#include <dlfcn.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "jit/entry.h"
#include "jit/store.h"
#include "jitgemm.h"
#include "tests/support/process.h"
#include "tests/support/scratch.h"

/* The odd sizes leave only the plain family, which compiles quickest. */
#define CLIENT GEMM_CLIENT, "9", "9", "9"

static const char estimate[] = "JITGEMM_TUNE=estimate";
static const char no_nvrtc[] = "JITGEMM_NVRTC=/nowhere/libnvrtc.so";
static const char one_compile[] = "compiled=1 tuned=0 nvrtc=1\n";

static void assert_fails(struct outcome outcome, jit_status code, const char *words)
{
    assert_int_equal(outcome.exit_code, code);
    assert_contains(outcome.err, words);
}

static void assert_prints(struct outcome outcome, const char *counts)
{
    assert_succeeded(outcome);
    assert_string_equal(outcome.out, counts);
}

static const struct compiler *nvrtc(void)
{
    static const struct compiler *compiler;
    assert_ok(compiler_load(&compiler));
    return compiler;
}

TEST(no_driver_and_no_gpu_are_told_apart)
{
    assert_fails(RUN(with_no_driver, CLIENT), JIT_ERROR_NO_DEVICE, "no NVIDIA driver");
    assert_fails(RUN(with_fake_driver, "FAKE_CUDA_DEVICES=0", CLIENT), JIT_ERROR_NO_DEVICE,
                 "CUDA_ERROR_NO_DEVICE");
    assert_false(file_exists(scratch_path("cache").text));
}

TEST(a_driver_from_cuda_12_0_has_every_entry_point_and_an_older_one_is_refused)
{
    assert_fails(RUN(with_fake_driver, "FAKE_CUDA_VERSION=12000", no_nvrtc, CLIENT),
                 JIT_ERROR_NO_COMPILER, "JITGEMM_NVRTC");
    assert_fails(RUN(with_fake_driver, "FAKE_CUDA_VERSION=11080", CLIENT), JIT_ERROR_NO_DEVICE,
                 "driver");
}

TEST(case_24_an_nvrtc_too_new_for_the_driver_is_refused_with_both_versions)
{
    if (strncmp(nvrtc()->version, "12.", 3) == 0)
        skip();
    char named[PATH_MAX + 16];
    snprintf(named, sizeof named, "JITGEMM_NVRTC=%s", nvrtc()->path);
    struct outcome outcome = RUN(with_fake_driver, "FAKE_CUDA_VERSION=12040", named, CLIENT);
    assert_fails(outcome, JIT_ERROR_NO_COMPILER, "CUDA 12.4");
    assert_contains(outcome.err, "NVRTC 13.");
}

TEST(a_library_that_is_not_nvrtc_is_refused)
{
    assert_fails(RUN(with_fake_driver, "JITGEMM_NVRTC=libm.so.6", CLIENT), JIT_ERROR_NO_COMPILER,
                 "is not NVRTC");
}

TEST(a_cached_kernel_serves_a_machine_without_nvrtc)
{
    assert_prints(RUN(with_fake_driver, estimate, CLIENT), one_compile);
    assert_prints(RUN(with_fake_driver, no_nvrtc, CLIENT), "compiled=0 tuned=0 nvrtc=0\n");
}

TEST(case_7_a_gpu_never_loads_the_cubin_of_another_architecture)
{
    static const char ampere[] = "FAKE_CUDA_CAPABILITY=80";
    assert_prints(RUN(with_fake_driver, estimate, ampere, CLIENT), one_compile);
    assert_prints(RUN(with_fake_driver, estimate, CLIENT), one_compile);
    assert_prints(RUN(with_fake_driver, estimate, ampere, CLIENT), "compiled=0 tuned=0 nvrtc=0\n");
}

TEST(case_25_a_gpu_that_nvrtc_does_not_know_runs_portable_ptx)
{
    static const char future[] = "FAKE_CUDA_CAPABILITY=250";
    assert_prints(RUN(with_fake_driver, estimate, future, CLIENT), one_compile);
    assert_prints(RUN(with_fake_driver, estimate, future, CLIENT), "compiled=0 tuned=0 nvrtc=1\n");
    struct outcome outcome = RUN(with_fake_driver, future, JITGEMM_COMMAND, "ptx", "9x9x9");
    assert_contains(outcome.err, "older NVRTC");
    const char *directive = strstr(outcome.out, "\n.target sm_");
    assert_present(directive);
    char *suffix = NULL;
    long capability = strtol(directive + strlen("\n.target sm_"), &suffix, 10);
    assert_int_equal(*suffix, '\n');
    assert_true(nvrtc() && compiler_knows((int)capability));
    assert_true(capability >= (compiler_knows(120) ? 120 : 89));
}

TEST(ptx_that_is_evicted_as_soon_as_it_is_written_still_loads)
{
    assert_prints(
        RUN(with_fake_driver, estimate, "JITGEMM_ARCH=sm_80", "JITGEMM_CACHE_LIMIT=1", CLIENT),
        one_compile);
    assert_int_equal(scratch_count(".cubin"), 0);
}

TEST(case_25_the_fallback_passes_over_hoppers_own_instructions)
{
    struct outcome outcome =
        RUN(with_fake_driver, "FAKE_CUDA_CAPABILITY=95", JITGEMM_COMMAND, "ptx", "4096x4096x4096");
    assert_succeeded(outcome);
    assert_contains(outcome.out, "\n.target sm_89\n");
    assert_lacks(outcome.out, "wgmma");
}

TEST(a_gpu_newer_than_hopper_starts_warm_without_asking_nvrtc)
{
    static const char blackwell[] = "FAKE_CUDA_CAPABILITY=120";
    if (!nvrtc() || !compiler_knows(120))
        skip();
    assert_prints(RUN(with_fake_driver, estimate, blackwell, CLIENT), one_compile);
    assert_prints(RUN(with_fake_driver, estimate, blackwell, CLIENT),
                  "compiled=0 tuned=0 nvrtc=0\n");
}

/* Its PTX is taken out, since the driver would refuse it. */
TEST(case_24_code_from_a_newer_minor_nvrtc_runs_through_its_cubin)
{
    assert_prints(RUN(with_fake_driver, estimate, CLIENT), one_compile);
    struct path path = scratch_file(".cubin", 0);
    const char *name = strstr(path.text, "/cache/cubins/") + strlen("/cache/");
    struct digest recipe = {""};
    memcpy(recipe.hex, name + strlen("cubins/"), DIGEST_LENGTH);
    size_t size = 0;
    struct compilation parts;
    char *entry = file_read(path.text, &size);
    assert_null(entry_unpack(name, entry, size, &parts));
    parts.ptx = "";
    char *stripped = entry_pack(&recipe, &parts, &size);
    assert_int_equal(remove(path.text), 0);
    assert_true(store_write(entry_name(&recipe, "13.99.1").text, stripped, size));
    free(stripped);
    free(entry);
    assert_prints(RUN(with_fake_driver, estimate, CLIENT), "compiled=0 tuned=0 nvrtc=0\n");
}

TEST(case_6_and_case_27_a_call_needs_no_home_no_cache_and_no_other_compiler)
{
    assert_prints(RUN("-u", "HOME", "-u", "XDG_CACHE_HOME", "JITGEMM_CACHE_DIR=", "PATH=/nowhere",
                      "CUDA_HOME=/nowhere", with_fake_driver, estimate, CLIENT),
                  one_compile);
    scratch_block_cache();
    struct outcome outcome = RUN(with_fake_driver, CLIENT);
    assert_succeeded(outcome);
    assert_contains(outcome.out, "tuned=1");
    assert_string_equal(outcome.err, "");
}

/* Gives the scratch folder the file of this name that lies beside NVRTC. */
static struct path link_from_toolkit(const char *name)
{
    char original[PATH_MAX];
    const char *library = nvrtc()->path;
    snprintf(original, sizeof original, "%.*s/%s", (int)(strrchr(library, '/') - library), library,
             name);
    struct path link = scratch_path(name);
    assert_int_equal(symlink(original, link.text), 0);
    return link;
}

TEST(case_26_nvrtc_in_a_private_folder_finds_its_builtins_beside_it)
{
    /* There the loader would find the builtins whatever we did. */
    if (strstr(nvrtc()->path, "/lib/x86_64-") || strstr(nvrtc()->path, "/lib/aarch64-"))
        skip();
    const char *version = nvrtc()->version;
    char builtins[64];
    char named[PATH_MAX + 16];
    snprintf(builtins, sizeof builtins, "libnvrtc-builtins.so.%.*s",
             (int)(strrchr(version, '.') - version), version);
    snprintf(named, sizeof named, "JITGEMM_NVRTC=%s",
             link_from_toolkit(strrchr(nvrtc()->path, '/') + 1).text);

    /* The loader's cache would hide the fault. */
    Dl_info loader;
    assert_true(dladdr((void *)getauxval(AT_BASE), &loader));
    const char *const words[] = {with_fake_driver,  estimate, named, loader.dli_fname,
                                 "--inhibit-cache", CLIENT,   NULL};
    assert_fails(process_run(words), JIT_ERROR_NO_COMPILER, builtins);
    link_from_toolkit(builtins);
    assert_prints(process_run(words), one_compile);
}

TEST(a_cache_warmed_for_an_architecture_is_raced_without_nvrtc)
{
    struct outcome warmed =
        RUN(with_no_driver, JITGEMM_COMMAND, "warmup", "9x9x9", "--arch", "sm_90");
    assert_succeeded(warmed);
    assert_prints(RUN(with_fake_driver, no_nvrtc, CLIENT), "compiled=0 tuned=1 nvrtc=0\n");
    char *record = file_read(scratch_file(".json", 0).text, NULL);
    assert_contains(record, "\"provisional\": false");
    free(record);
}

TEST(without_nvrtc_a_candidate_that_is_not_cached_makes_the_race_provisional)
{
    struct outcome warmed =
        RUN(with_no_driver, JITGEMM_COMMAND, "warmup", "9x9x9", "--arch", "sm_90");
    assert_succeeded(warmed);
    assert_prints(
        RUN(with_fake_driver, no_nvrtc, "JITGEMM_TUNE=exhaustive", GEMM_CLIENT, "16", "16", "16"),
        "compiled=0 tuned=1 nvrtc=0\n");
    char *record = file_read(scratch_file(".json", 0).text, NULL);
    assert_contains(record, "\"provisional\": true");
    free(record);
}

static void *load_nvrtc(void *unused)
{
    compiler_load(NULL);
    return unused;
}

/* What this program does when it is given a number of milliseconds. */
static int exit_while_loading(const char *milliseconds)
{
    enum { PATIENCE_SECONDS = 60 };
    pthread_t thread;
    alarm(PATIENCE_SECONDS);
    if (pthread_create(&thread, NULL, load_nvrtc, NULL) != 0)
        return EXIT_FAILURE;
    usleep(1000 * (useconds_t)strtol(milliseconds, NULL, 10));
    return EXIT_SUCCESS;
}

TEST(a_process_may_exit_while_a_thread_loads_nvrtc)
{
    char self[PATH_MAX];
    assert_present(realpath("/proc/self/exe", self));
    for (int delay = 0; delay < 60; delay += 2) {
        char milliseconds[16];
        snprintf(milliseconds, sizeof milliseconds, "%d", delay);
        assert_prints(RUN("ASAN_OPTIONS=detect_leaks=0", self, milliseconds), "");
    }
}

int main(int argc, char **argv)
{
    if (argc == 2)
        return exit_while_loading(argv[1]);
    const struct CMUnitTest tests[] = {
        scratch_test(no_driver_and_no_gpu_are_told_apart),
        scratch_test(a_driver_from_cuda_12_0_has_every_entry_point_and_an_older_one_is_refused),
        scratch_test(case_24_an_nvrtc_too_new_for_the_driver_is_refused_with_both_versions),
        scratch_test(a_library_that_is_not_nvrtc_is_refused),
        scratch_test(a_cached_kernel_serves_a_machine_without_nvrtc),
        scratch_test(case_7_a_gpu_never_loads_the_cubin_of_another_architecture),
        scratch_test(case_25_a_gpu_that_nvrtc_does_not_know_runs_portable_ptx),
        scratch_test(ptx_that_is_evicted_as_soon_as_it_is_written_still_loads),
        scratch_test(case_25_the_fallback_passes_over_hoppers_own_instructions),
        scratch_test(a_gpu_newer_than_hopper_starts_warm_without_asking_nvrtc),
        scratch_test(case_24_code_from_a_newer_minor_nvrtc_runs_through_its_cubin),
        scratch_test(case_6_and_case_27_a_call_needs_no_home_no_cache_and_no_other_compiler),
        scratch_test(case_26_nvrtc_in_a_private_folder_finds_its_builtins_beside_it),
        scratch_test(a_cache_warmed_for_an_architecture_is_raced_without_nvrtc),
        scratch_test(without_nvrtc_a_candidate_that_is_not_cached_makes_the_race_provisional),
        scratch_test(a_process_may_exit_while_a_thread_loads_nvrtc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
