/* The size limit, stale drafts, and what a warm start touches. */
#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "jit/build.h"
#include "jit/counters.h"
#include "jit/entry.h"
#include "jit/eviction.h"
#include "jit/store.h"
#include "tests/support/device.h"
#include "tests/support/toy_sources.h"

enum { DAY = 86400, CUBIN_BYTES = 1000 };
static const char record[] = "records/GPU-1SM/0123456789abcdef0123456789abcdef/1x2x3.json";

static struct path path_of(const char *name)
{
    char inside[PATH_MAX];
    snprintf(inside, sizeof inside, "cache/%s", name);
    return scratch_path(inside);
}

static void age(const char *path, int seconds)
{
    const struct timespec then = {time(NULL) - seconds};
    assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){then, then}, 0), 0);
}

static struct name cubin(int number)
{
    struct digest recipe = digest_of(&number, sizeof number);
    return entry_name(&recipe, "13.0.88");
}

static void put(const char *name, int seconds_ago)
{
    static const char bytes[CUBIN_BYTES];
    assert_true(store_write(name, bytes, sizeof bytes));
    age(path_of(name).text, seconds_ago);
}

static bool has(const char *name)
{
    return file_exists(path_of(name).text);
}

static void build(int code)
{
    struct recipe recipe = toy_recipe("sm_90", code, TOY_SOUND);
    const struct binary *binary = NULL;
    assert_ok(build_one(&recipe, &binary));
}

TEST(the_limit_is_bytes_or_a_binary_multiple)
{
    static const struct {
        const char *text;
        int64_t bytes;
    } good[] = {{"", 1 << 30}, {"0", 0}, {"4096", 4096}, {"3k", 3 << 10}, {"8G", 8LL << 30}};
    static const char *const bad[] = {"-1", "G", "1.5G", "1GB", " 1", "9999999999T"};
    int64_t limit = 0;
    for (int i = 0; i < COUNT_OF(good); i++) {
        setenv("JITGEMM_CACHE_LIMIT", good[i].text, 1);
        assert_ok(eviction_limit(&limit));
        assert_int_equal(limit, good[i].bytes);
    }
    for (int i = 0; i < COUNT_OF(bad); i++) {
        setenv("JITGEMM_CACHE_LIMIT", bad[i], 1);
        assert_refused(eviction_limit(&limit), STATUS_INVALID, bad[i]);
        assert_int_equal(limit, 1 << 30);
    }
}

TEST(the_least_recently_used_cubins_go_but_no_record_and_nothing_pinned)
{
    put(record, 100 * DAY);
    for (int i = 0; i < 6; i++)
        put(cubin(i).text, (10 - i) * DAY);
    assert_true(store_write(name_of_pin(cubin(0).text).text, "", 0));
    size_t size = 0;
    free(store_read(cubin(1).text, &size));

    setenv("JITGEMM_CACHE_LIMIT", "0", 1);
    assert_int_equal(eviction_sweep().files, 0);
    setenv("JITGEMM_CACHE_LIMIT", "3500", 1);
    assert_int_equal(eviction_sweep().bytes, 2 * CUBIN_BYTES);
    for (int i = 0; i < 6; i++)
        assert_int_equal(has(cubin(i).text), i != 2 && i != 3);
    setenv("JITGEMM_CACHE_LIMIT", "1", 1);
    eviction_sweep();
    assert_true(has(record) && has(cubin(0).text));
    assert_int_equal(scratch_count(".cubin"), 1);
}

TEST(compiles_keep_the_cache_within_the_limit)
{
    setenv("JITGEMM_CACHE_LIMIT", "16K", 1);
    for (int code = 0; code < 8; code++)
        build(code);
    assert_in_range(scratch_count(".cubin"), 1, 4);
}

static struct name draft_of(const char *name, char digit)
{
    struct name draft;
    snprintf(draft.text, sizeof draft.text, "%.200s.0123456789abcde%c.tmp", name, digit);
    return draft;
}

TEST(stale_drafts_go_with_the_next_write_beside_them_or_the_next_sweep)
{
    put("cubins/notes.tmp", DAY);
    put(draft_of(record, '0').text, 0);
    put(draft_of(record, '1').text, DAY);
    put(draft_of(cubin(0).text, '0').text, DAY);
    put(record, 0);
    assert_false(has(draft_of(record, '1').text));
    assert_int_equal(eviction_sweep().files, 1);
    assert_true(has(draft_of(record, '0').text) && has("cubins/notes.tmp"));
}

/* Builds as a new process would, and counts those events in the folder. */
static ssize_t watch_a_warm_start(const char *folder, uint32_t events)
{
    int watcher = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (watcher < 0 || inotify_add_watch(watcher, folder, events) < 0)
        skip();
    binary_release_all();
    long compiled = counter_read(COUNTER_COMPILED);
    build(1);
    assert_int_equal(counter_read(COUNTER_COMPILED), compiled);
    char buffer[4096];
    ssize_t bytes = read(watcher, buffer, sizeof buffer);
    close(watcher);
    return bytes < 0 ? 0 : bytes;
}

static struct path folder_of(struct path path)
{
    *strrchr(path.text, '/') = '\0';
    return path;
}

TEST(a_warm_start_looks_at_no_other_entry_even_over_the_limit)
{
    build(1);
    put(cubin(0).text, DAY);
    setenv("JITGEMM_CACHE_LIMIT", "1", 1);
    assert_int_equal(watch_a_warm_start(folder_of(path_of(cubin(0).text)).text, IN_ALL_EVENTS), 0);
}

TEST(case_6_a_warmed_read_only_cache_or_layer_gives_no_compile_and_no_write)
{
    const uint32_t writes = IN_ATTRIB | IN_MODIFY | IN_CREATE | IN_DELETE | IN_MOVE;
    build(1);
    struct path file = scratch_file(".cubin", 0);
    age(file.text, DAY);
    assert_int_equal(chmod(file.text, 0444), 0);
    assert_int_equal(watch_a_warm_start(folder_of(file).text, writes), 0);

    assert_int_equal(chmod(file.text, 0644), 0);
    setenv("JITGEMM_CACHE_LAYERS", scratch_path("cache").text, 1);
    setenv("JITGEMM_CACHE_DIR", scratch_path("top").text, 1);
    assert_int_equal(watch_a_warm_start(folder_of(file).text, writes), 0);
    assert_false(file_exists(scratch_path("top").text));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        device_test(the_limit_is_bytes_or_a_binary_multiple),
        device_test(the_least_recently_used_cubins_go_but_no_record_and_nothing_pinned),
        device_test(compiles_keep_the_cache_within_the_limit),
        device_test(stale_drafts_go_with_the_next_write_beside_them_or_the_next_sweep),
        device_test(a_warm_start_looks_at_no_other_entry_even_over_the_limit),
        device_test(case_6_a_warmed_read_only_cache_or_layer_gives_no_compile_and_no_write),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
