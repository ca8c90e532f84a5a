/* The shared library as a program meets it. Nothing else here has loaded a driver. */
#include <dlfcn.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/process.h"
#include "tests/support/scratch.h"

TEST(only_jit_symbols_are_exported)
{
    struct outcome symbols = RUN("nm", "--dynamic", "--defined-only", "--portability", LIBJITGEMM);
    assert_succeeded(symbols);
    assert_contains(symbols.out, "jit_gemm ");
    for (const char *line = symbols.out; *line; line += strcspn(line, "\n") + 1)
        assert_that(strncmp(line, "jit_", 4) == 0, "%.60s", line);
}

TEST(loading_opens_neither_cuda_nor_the_cache)
{
    struct path cache = scratch_path("cache");
    assert_int_equal(mkdir(cache.text, 0700), 0);
    int watch = inotify_init1(IN_NONBLOCK);
    assert_true(inotify_add_watch(watch, cache.text, IN_ALL_EVENTS) >= 0);

    assert_present(dlopen(LIBJITGEMM, RTLD_NOW));

    char events[4096];
    assert_int_equal(read(watch, events, sizeof events), -1);
    close(watch);
    char *mapped = file_read("/proc/self/maps", NULL);
    assert_contains(mapped, "libjitgemm.so");
    assert_lacks(mapped, "libcuda");
    assert_lacks(mapped, "libnvrtc");
    free(mapped);
}

TEST(the_stripped_library_is_under_two_megabytes)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    skip();
#endif
    struct path stripped = scratch_path("stripped.so");
    struct outcome stripping = RUN("strip", "-o", stripped.text, LIBJITGEMM);
    assert_succeeded(stripping);
    struct stat about;
    assert_int_equal(stat(stripped.text, &about), 0);
    assert_in_range(about.st_size, 1, 2000000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(only_jit_symbols_are_exported),
        scratch_test(loading_opens_neither_cuda_nor_the_cache),
        scratch_test(the_stripped_library_is_under_two_megabytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
