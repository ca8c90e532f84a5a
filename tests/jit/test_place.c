/* Whose files the cache believes, shared mounts, and read-only layers. Tests that need a second
 * user run only as root. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "jit/log.h"
#include "jit/place.h"
#include "jit/store.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"

enum { ROOT = 0, ALICE = 1000, BOB = 1001 };
static const char entry[] = "cubins/0123456789abcdef0123456789abcdef/13.0.88.cubin";
static const char *const chain[] = {
    "cache/cubins",
    "cache/cubins/0123456789abcdef0123456789abcdef",
    "cache/cubins/0123456789abcdef0123456789abcdef/13.0.88.cubin",
};

static uid_t first_user;

static void become(uid_t user)
{
    assert_int_equal(seteuid(ROOT), 0);
    assert_int_equal(seteuid(user), 0);
}

static void need_other_users(void)
{
    if (seteuid(ALICE) != 0 || seteuid(ROOT) != 0)
        skip();
    assert_int_equal(chmod(scratch_path("").text, 0755), 0);
    become(ALICE);
    bool reachable = faccessat(AT_FDCWD, scratch_path("").text, X_OK, AT_EACCESS) == 0;
    become(ROOT);
    if (!reachable)
        skip();
}

static int restore_and_close(void **state)
{
    assert_int_equal(seteuid(first_user), 0);
    log_set_listener((struct log_listener){0});
    return scratch_close(state);
}

#define place_test(test) cmocka_unit_test_setup_teardown(test, scratch_open, restore_and_close)

static void make_folder(const char *name, mode_t mode, uid_t owner)
{
    mkdir(scratch_path(name).text, 0700);
    assert_int_equal(chown(scratch_path(name).text, owner, (gid_t)-1), 0);
    assert_int_equal(chmod(scratch_path(name).text, mode), 0);
}

static void use_cache(const char *name)
{
    setenv("JITGEMM_CACHE_DIR", scratch_path(name).text, 1);
}

static void put(const char *text)
{
    assert_true(store_write(entry, text, strlen(text)));
}

/* NULL for a miss. */
static void assert_reads(const char *expected)
{
    size_t size = 0;
    char *text = store_read(entry, &size);
    assert_string_equal(text ? text : "a miss", expected ? expected : "a miss");
    free(text);
}

static mode_t mode_of(const char *name)
{
    struct stat about;
    assert_int_equal(stat(scratch_path(name).text, &about), 0);
    return about.st_mode & ACCESSPERMS;
}

TEST(others_can_read_whatever_the_umask)
{
    use_cache("made/cache");
    mode_t mask = umask(077);
    put("code");
    umask(mask);
    assert_int_equal(mode_of("made"), 0755);
    assert_int_equal(rename(scratch_path("made/cache").text, scratch_path("cache").text), 0);
    assert_int_equal(mode_of("cache"), 0755);
    for (int i = 0; i < COUNT_OF(chain); i++)
        assert_int_equal(mode_of(chain[i]), i < 2 ? 0755 : 0644);
}

TEST(a_directory_that_its_owner_closed_stays_closed)
{
    make_folder("cache", 0700, geteuid());
    put("code");
    assert_int_equal(mode_of("cache"), 0700);
}

static void keep_message(const struct log_listener *self, enum log_event event, const char *message)
{
    assert_int_equal(event, EVENT_CACHE);
    snprintf(self->user, FAILURE_TEXT_SIZE, "%s", message);
}

TEST(what_others_could_write_is_a_logged_miss_until_it_is_written_again)
{
    char message[FAILURE_TEXT_SIZE] = "";
    log_set_listener((struct log_listener){keep_message, .user = message});
    put("code");
    for (int i = 0; i < COUNT_OF(chain); i++) {
        chmod(scratch_path(chain[i]).text, mode_of(chain[i]) | (i % 2 ? S_IWGRP : S_IWOTH));
        assert_reads(NULL);
        log_deliver();
        assert_contains(message, chain[i]);
        assert_contains(message, "others than its owner can write");
        put("code");
        assert_reads("code");
    }
}

TEST(another_users_folder_or_file_in_our_cache_is_a_miss)
{
    need_other_users();
    put("code");
    for (int i = 0; i < COUNT_OF(chain); i++) {
        assert_int_equal(chown(scratch_path(chain[i]).text, BOB, 0), 0);
        assert_reads(NULL);
        assert_int_equal(chown(scratch_path(chain[i]).text, ROOT, 0), 0);
    }
}

TEST(a_world_writable_mount_gets_a_subfolder_and_its_older_entries_still_serve)
{
    put("old");
    assert_int_equal(chmod(scratch_path("cache").text, 0777), 0);
    assert_reads("old");
    put("new");
    assert_reads("new");
    char own[PATH_MAX];
    assert_ok(place_own_path(own));
    assert_contains(own, "/cache/user-");
    assert_contains(scratch_file(".cubin", 1).text, own);
}

TEST(a_users_own_group_writable_directory_is_used_as_it_is)
{
    make_folder("cache", 0775, geteuid());
    put("code");
    assert_true(file_exists(scratch_path(chain[2]).text));
    assert_reads("code");
}

TEST(users_of_one_mount_believe_themselves_and_root)
{
    need_other_users();
    make_folder("cache", 01777, ROOT);
    become(BOB);
    put("bob's");
    become(ALICE);
    assert_reads(NULL);
    become(ROOT);
    assert_reads(NULL);
    put("root's");
    become(ALICE);
    assert_reads("root's");
    put("alice's");
    assert_reads("alice's");
    become(BOB);
    assert_reads("bob's");
}

TEST(what_root_adds_to_a_users_group_writable_directory_serves_that_user)
{
    need_other_users();
    make_folder("cache", 0775, ALICE);
    put("root's");
    become(ALICE);
    assert_reads("root's");
    put("alice's");
    assert_reads("alice's");
}

TEST(a_cache_from_a_shared_mount_still_serves_once_the_directory_is_closed)
{
    make_folder("cache", 0777, geteuid());
    put("mounted");
    assert_int_equal(chmod(scratch_path("cache").text, 0755), 0);
    assert_reads("mounted");
    put("closed");
    assert_true(file_exists(scratch_path(chain[2]).text));
    assert_reads("closed");
}

TEST(a_subfolder_that_another_user_took_first_is_not_used)
{
    need_other_users();
    make_folder("cache", 01777, ROOT);
    make_folder("cache/user-1000", 0777, BOB);
    become(ALICE);
    assert_false(store_write(entry, "code", 4));
    assert_refused(store_check_writable(), STATUS_INVALID, "user-1000");
}

TEST(case_6_a_cache_that_root_built_serves_a_user_who_cannot_write_it)
{
    need_other_users();
    mode_t mask = umask(077);
    put("code");
    umask(mask);
    become(ALICE);
    assert_reads("code");
    assert_true(store_ensure(entry, "code", 4));
    assert_false(store_write(entry, "mine", 4));
    assert_refused(store_check_writable(), STATUS_INVALID, "Permission denied");
}

TEST(another_users_cache_is_believed_unless_anybody_could_have_made_it)
{
    need_other_users();
    make_folder("home", 0755, ROOT);
    make_folder("home/bob", 0755, BOB);
    make_folder("public", 01777, ROOT);
    become(BOB);
    use_cache("home/bob");
    put("chosen");
    use_cache("public/cache");
    put("planted");
    assert_int_equal(symlink("../home/bob", scratch_path("public/link").text), 0);
    become(ALICE);
    assert_reads(NULL);
    use_cache("public/link");
    assert_reads(NULL);
    use_cache("home/bob");
    assert_reads("chosen");
}

TEST(a_write_follows_no_link_below_the_top)
{
    make_folder("cache", 0755, geteuid());
    make_folder("cache/cubins", 0755, geteuid());
    make_folder("outside", 0755, geteuid());
    assert_int_equal(symlink("../../outside", scratch_path(chain[1]).text), 0);
    assert_false(store_write(entry, "code", 4));
    assert_int_equal(scratch_count(""), 0);
}

static const char *refuse_damage(const char *name, const char *data, size_t size, void *user)
{
    (void)name, (void)user;
    return size == 3 && memcmp(data, "bad", 3) == 0 ? "it is bad" : NULL;
}

static void count_name(const char *file, void *count)
{
    (void)file;
    ++*(int *)count;
}

TEST(layers_are_read_in_order_under_the_writable_directory)
{
    static const char *const names[] = {"lower", "upper"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        use_cache(names[i]);
        put(names[i]);
    }
    char layers[3 * PATH_MAX];
    snprintf(layers, sizeof layers, "/nowhere::%s:%s:", scratch_path("upper").text,
             scratch_path("lower").text);
    setenv("JITGEMM_CACHE_LAYERS", layers, 1);
    use_cache("cache");
    assert_reads("upper");
    assert_false(file_exists(scratch_path("cache").text));

    put("bad");
    assert_reads("bad");
    size_t size = 0;
    char *sound = store_read_sound(entry, &size, refuse_damage, NULL);
    assert_string_equal(sound, "upper");
    free(sound);
    int count = 0;
    store_list(chain[1] + strlen("cache/"), ".cubin", count_name, &count);
    assert_int_equal(count, 1);
}

int main(void)
{
    first_user = geteuid();
    const struct CMUnitTest tests[] = {
        place_test(others_can_read_whatever_the_umask),
        place_test(a_directory_that_its_owner_closed_stays_closed),
        place_test(what_others_could_write_is_a_logged_miss_until_it_is_written_again),
        place_test(another_users_folder_or_file_in_our_cache_is_a_miss),
        place_test(a_world_writable_mount_gets_a_subfolder_and_its_older_entries_still_serve),
        place_test(a_users_own_group_writable_directory_is_used_as_it_is),
        place_test(users_of_one_mount_believe_themselves_and_root),
        place_test(what_root_adds_to_a_users_group_writable_directory_serves_that_user),
        place_test(a_cache_from_a_shared_mount_still_serves_once_the_directory_is_closed),
        place_test(a_subfolder_that_another_user_took_first_is_not_used),
        place_test(case_6_a_cache_that_root_built_serves_a_user_who_cannot_write_it),
        place_test(another_users_cache_is_believed_unless_anybody_could_have_made_it),
        place_test(a_write_follows_no_link_below_the_top),
        place_test(layers_are_read_in_order_under_the_writable_directory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
