/* The cache directory. */
#include <pthread.h>
#include <sys/stat.h>

#include "jit/place.h"
#include "jit/store.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"

static void assert_stored(const char *name, const char *expected)
{
    size_t size = 0;
    char *text = store_read(name, &size);
    assert_present(text);
    assert_int_equal(size, strlen(expected));
    assert_string_equal(text, expected);
    free(text);
}

static void assert_root(const char *expected)
{
    char root[PATH_MAX];
    assert_ok(place_own_path(root));
    assert_string_equal(root, expected);
}

TEST(the_root_follows_the_first_variable_that_is_set)
{
    setenv("JITGEMM_CACHE_DIR", "/named", 1);
    setenv("XDG_CACHE_HOME", "/xdg", 1);
    setenv("HOME", "/home", 1);
    assert_root("/named");
    setenv("JITGEMM_CACHE_DIR", "", 1);
    assert_root("/xdg/jitgemm");
    unsetenv("XDG_CACHE_HOME");
    assert_root("/home/.cache/jitgemm");
    unsetenv("HOME");
    assert_refused(store_check_writable(), STATUS_INVALID, "JITGEMM_CACHE_DIR");
    assert_false(store_write("entry", "", 0));
}

TEST(a_write_makes_its_folders_and_replaces_the_old_file)
{
    assert_true(store_write("a/b/entry", "the first", 9));
    assert_true(store_write("a/b/entry", "second", 6));
    assert_stored("a/b/entry", "second");
    assert_int_equal(scratch_count(""), 1);
}

TEST(looking_creates_nothing)
{
    size_t size = 0;
    assert_ok(store_check_writable());
    assert_null(store_read("a/entry", &size));
    assert_false(file_exists(scratch_path("cache").text));
}

TEST(only_the_owner_may_write_an_entry)
{
    mode_t mask = umask(0);
    assert_true(store_write("a/entry", "code", 4));
    umask(mask);
    static const char *const names[] = {"cache", "cache/a", "cache/a/entry"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        struct stat about;
        assert_int_equal(stat(scratch_path(names[i]).text, &about), 0);
        assert_int_equal(about.st_mode & (S_IWGRP | S_IWOTH), 0);
    }
}

TEST(a_store_that_cannot_be_written_says_why_and_stays_empty)
{
    size_t size = 0;
    scratch_block_cache();
    assert_refused(store_check_writable(), STATUS_INVALID, "obstacle");
    assert_false(store_write("entry", "text", 4));
    assert_null(store_read("entry", &size));
}

TEST(a_folder_or_a_pipe_in_place_of_an_entry_is_a_miss)
{
    size_t size = 0;
    assert_true(store_write("folder/entry", "", 0));
    assert_int_equal(mkfifo(scratch_path("cache/pipe").text, 0600), 0);
    assert_null(store_read("folder", &size));
    assert_null(store_read("pipe", &size));
    assert_false(store_write("folder", "text", 4));
    assert_int_equal(scratch_count(".tmp"), 0);
}

static void keep_name(const char *file, void *names)
{
    assert_string_equal(file, "one.json");
    ++*(int *)names;
}

TEST(a_listing_has_only_the_folders_files_with_the_suffix)
{
    static const char *const names[] = {"a/one.json", "a/one.json.1f.tmp", "a/two", "b/three.json"};
    for (int i = 0; i < COUNT_OF(names); i++)
        assert_true(store_write(names[i], "", 0));
    int seen = 0;
    store_list("a", ".json", keep_name, &seen);
    store_list("missing", ".json", keep_name, &seen);
    assert_int_equal(seen, 1);
}

enum { CONTESTED_SIZE = 1 << 16 };

/* Returns its argument unless it met a file that was not one writer's whole text. */
static void *write_and_read(void *letter)
{
    char text[CONTESTED_SIZE];
    memset(text, *(char *)letter, sizeof text);
    bool whole = true;
    for (int round = 0; round < 50 && whole; round++) {
        size_t size = 0;
        char *read = store_write("a/b", text, sizeof text) ? store_read("a/b", &size) : NULL;
        whole = read && size == sizeof text && memcmp(read, read + 1, size - 1) == 0;
        free(read);
    }
    return whole ? letter : NULL;
}

TEST(racing_writers_never_show_a_partial_file)
{
    char letters[] = {'a', 'b', 'c', 'd'};
    pthread_t threads[COUNT_OF(letters)];
    for (int i = 0; i < COUNT_OF(letters); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, write_and_read, &letters[i]), 0);
    int sound = 0;
    for (int i = 0; i < COUNT_OF(letters); i++) {
        void *result = NULL;
        pthread_join(threads[i], &result);
        sound += result != NULL;
    }
    assert_int_equal(sound, COUNT_OF(letters));
    assert_int_equal(scratch_count(""), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_root_follows_the_first_variable_that_is_set),
        scratch_test(a_write_makes_its_folders_and_replaces_the_old_file),
        scratch_test(looking_creates_nothing),
        scratch_test(only_the_owner_may_write_an_entry),
        scratch_test(a_store_that_cannot_be_written_says_why_and_stays_empty),
        scratch_test(a_folder_or_a_pipe_in_place_of_an_entry_is_a_miss),
        scratch_test(a_listing_has_only_the_folders_files_with_the_suffix),
        scratch_test(racing_writers_never_show_a_partial_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
