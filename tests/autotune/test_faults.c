/* File systems that misbehave. The linker sends the library's calls through the shims here. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "jit/counters.h"
#include "jitgemm.h"
#include "tests/support/toy.h"

static struct faults {
    bool disk_full, no_locks, busy, no_exclusive_rename, no_links;
    int reopen_errors[2]; /* for the next entries that are opened to be read */
    int lock_calls;
} faults;

#define SHIM(type, name, symbol, ...)                                                              \
    type real_##name(__VA_ARGS__) __asm__("__real_" symbol);                                       \
    type shim_##name(__VA_ARGS__) __asm__("__wrap_" symbol);                                       \
    type shim_##name(__VA_ARGS__)

static int fail_with(int error)
{
    errno = error;
    return -1;
}

SHIM(int, openat, "openat64", int folder, const char *name, int flags, mode_t mode)
{
    int error = faults.reopen_errors[0];
    if (!error || (flags & (O_DIRECTORY | O_CREAT)) || faccessat(folder, name, F_OK, 0) != 0)
        return real_openat(folder, name, flags, mode);
    faults.reopen_errors[0] = faults.reopen_errors[1];
    faults.reopen_errors[1] = 0;
    return fail_with(error);
}

SHIM(ssize_t, write, "write", int file, const void *data, size_t size)
{
    if (faults.disk_full && lseek(file, 0, SEEK_CUR) > 0)
        return fail_with(ENOSPC);
    return real_write(file, data, faults.disk_full ? size / 2 : size);
}

SHIM(int, unlinkat, "unlinkat", int folder, const char *name, int flags)
{
    return faults.busy ? fail_with(EBUSY) : real_unlinkat(folder, name, flags);
}

SHIM(int, rename, "renameat2", int from, const char *old, int to, const char *name, unsigned flags)
{
    return faults.no_exclusive_rename ? fail_with(EINVAL) : real_rename(from, old, to, name, flags);
}

SHIM(int, link, "linkat", int from, const char *old, int to, const char *name, int flags)
{
    return faults.no_links ? fail_with(EPERM) : real_link(from, old, to, name, flags);
}

SHIM(int, flock, "flock", int file, int operation)
{
    faults.lock_calls += faults.no_locks;
    return faults.no_locks ? fail_with(ENOLCK) : real_flock(file, operation);
}

SHIM(int, fcntl, "fcntl64", int file, int command, long argument)
{
    bool refused = faults.no_locks && command != F_DUPFD_CLOEXEC;
    faults.lock_calls += refused;
    return refused ? fail_with(ENOLCK) : real_fcntl(file, command, argument);
}

static int open_cold(void **state)
{
    faults = (struct faults){0};
    toy_open(state);
    toy.code_count = 2;
    return unlink(scratch_path("cache/cubins").text);
}

#define cold_test(test) cmocka_unit_test_setup_teardown(test, open_cold, device_close)

static void assert_plans(enum origin origin)
{
    struct toy_choice choice = toy_plan(1000, (struct request){0});
    assert_int_equal(choice.code, 0);
    assert_int_equal(choice.origin, origin);
}

static void assert_starts_warm(void)
{
    assert_ok(jit_release());
    long compiled = counter_read(COUNTER_COMPILED);
    assert_plans(ORIGIN_RECORD);
    assert_int_equal(counter_read(COUNTER_COMPILED), compiled);
}

TEST(case_2_failed_clean_up_and_reopening_on_nfs_fail_no_call)
{
    faults = (struct faults){.busy = true, .no_exclusive_rename = true};
    assert_plans(ORIGIN_TUNED);
    assert_ok(jit_release());
    faults.reopen_errors[0] = ENOENT;
    faults.reopen_errors[1] = ESTALE;
    assert_int_equal(toy_plan(1000, (struct request){0}).code, 0);
    assert_int_equal(faults.reopen_errors[0], 0);
    faults.reopen_errors[0] = ESTALE;
    assert_starts_warm();
}

TEST(case_5_a_file_system_without_locks_or_links_keeps_everything)
{
    faults = (struct faults){.no_locks = true, .no_exclusive_rename = true, .no_links = true};
    assert_plans(ORIGIN_TUNED);
    assert_starts_warm();
    assert_int_equal(faults.lock_calls, 0);
    assert_int_equal(scratch_count(".tmp"), 0);
}

TEST(a_full_disk_leaves_no_file_and_the_process_tunes_only_once)
{
    faults.disk_full = true;
    assert_plans(ORIGIN_TUNED);
    assert_plans(ORIGIN_RECORD);
    assert_int_equal(scratch_count(""), 0);
    faults.disk_full = false;
    assert_ok(jit_release());
    assert_plans(ORIGIN_TUNED);
    assert_starts_warm();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cold_test(case_2_failed_clean_up_and_reopening_on_nfs_fail_no_call),
        cold_test(case_5_a_file_system_without_locks_or_links_keeps_everything),
        cold_test(a_full_disk_leaves_no_file_and_the_process_tunes_only_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
