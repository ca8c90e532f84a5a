/* Merging bundles, refusing bad ones, and what the mode `cached` makes of the result. */
#include <sys/stat.h>
#include <unistd.h>

#include "autotune/import.h"
#include "autotune/record.h"
#include "autotune/record_file.h"
#include "jit/bundle_file.h"
#include "jit/counters.h"
#include "jit/entry.h"
#include "jit/eviction.h"
#include "jitgemm.h"
#include "tests/support/toy.h"

#define DIGEST "0123456789abcdef0123456789abcdef"

enum { SIZE = 1000, FASTEST = 2 };
static const struct request cached = {.mode = TUNE_CACHED};

static struct {
    json_t *members;
    struct name record, cubin;
    char *data;
    size_t size;
} bundle;

static void set_member(const char *name, const char *data, size_t size)
{
    json_object_set_new_nocheck(bundle.members, name, json_stringn_nocheck(data, size));
}

static void add_file(const char *name)
{
    char inside[PATH_MAX];
    snprintf(inside, sizeof inside, "cache/%s", name);
    size_t size = 0;
    char *data = file_read(scratch_path(inside).text, &size);
    set_member(name, data, size);
    free(data);
}

static void pack(void)
{
    free(bundle.data);
    assert_ok(bundle_file_pack(bundle.members, &bundle.data, &bundle.size));
}

/* Tunes a problem, puts its record and winner in the bundle, and moves to an empty cache. */
static int open_with_bundle(void **state)
{
    toy_open(state);
    toy.codes[FASTEST].ns = 50e3;
    toy_plan(SIZE, (struct request){0});
    struct problem problem = toy_problem(SIZE);
    struct record record;
    assert_true(record_read(&problem, &device_context()->target, &record));
    bundle.members = json_object();
    bundle.record = record_name(&problem, &device_context()->target);
    bundle.cubin = entry_name(&record.recipe, record.compiler);
    add_file(bundle.record.text);
    add_file(bundle.cubin.text);
    pack();
    assert_ok(jit_release());
    return setenv("JITGEMM_CACHE_DIR", scratch_path("other").text, 1);
}

static int close_bundle(void **state)
{
    json_decref(bundle.members);
    free(bundle.data);
    memset(&bundle, 0, sizeof bundle);
    return device_close(state);
}

#define bundle_test(test) cmocka_unit_test_setup_teardown(test, open_with_bundle, close_bundle)

static struct imported import(bool may_hold)
{
    struct imported imported = {0};
    assert_ok(import_check(bundle.data, bundle.size));
    assert_ok(import_merge(bundle.data, bundle.size, may_hold, &imported));
    return imported;
}

static void assert_serves(int64_t size, int code, enum origin origin)
{
    long compiled = counter_read(COUNTER_COMPILED);
    struct toy_choice choice = toy_plan(size, cached);
    assert_int_equal(choice.code, code);
    assert_int_equal(choice.origin, origin);
    assert_int_equal(counter_read(COUNTER_COMPILED), compiled);
}

/* Takes the reference to `value`. */
static void edit_record(const char *key, json_t *value)
{
    json_t *document = json_loads(record_file_text(bundle.members, bundle.record.text), 0, NULL);
    json_object_set_new(document, key, value);
    char *text = record_file_pack(document);
    set_member(bundle.record.text, text, strlen(text));
    free(text);
    json_decref(document);
    pack();
}

TEST(an_imported_winner_serves_and_no_limit_evicts_it)
{
    import(false);
    setenv("JITGEMM_CACHE_LIMIT", "1", 1);
    eviction_sweep();
    assert_serves(SIZE, FASTEST, ORIGIN_RECORD);
}

TEST(a_bundle_is_held_in_memory_where_the_cache_cannot_be_written)
{
    scratch_block_cache();
    assert_refused(import_merge(bundle.data, bundle.size, false, &(struct imported){0}),
                   STATUS_INVALID, "cannot keep");
    import(true);
    assert_serves(SIZE, FASTEST, ORIGIN_RECORD);
    assert_serves(SIZE - 1, FASTEST, ORIGIN_NEIGHBOUR);
}

TEST(a_second_import_writes_nothing_unless_it_mends_damage)
{
    struct stat before;
    struct stat after;
    import(false);
    struct path cubin = scratch_file(".cubin", 0);
    assert_int_equal(stat(cubin.text, &before), 0);
    import(false);
    assert_int_equal(stat(cubin.text, &after), 0);
    assert_int_equal(before.st_ino, after.st_ino);
    file_damage(cubin.text, DAMAGE_FLIPPED);
    import(false);
    assert_serves(SIZE, FASTEST, ORIGIN_RECORD);
}

TEST(a_record_gives_way_only_to_one_at_least_as_good)
{
    static const struct {
        bool provisional, exhaustive, outranked;
    } steps[] = {{true, false, false},  {false, false, false}, {true, true, true},
                 {false, false, false}, {false, true, false},  {false, false, true}};
    for (int i = 0, kept = 0; i < COUNT_OF(steps); i++) {
        edit_record("provisional", json_boolean(steps[i].provisional));
        edit_record("exhaustive", json_boolean(steps[i].exhaustive));
        edit_record("step", json_integer(i));
        assert_int_equal(import(false).outranked, steps[i].outranked);
        kept = steps[i].outranked ? kept : i;
        json_t *document = record_load_named(bundle.record.text);
        assert_int_equal(json_integer_value(json_object_get(document, "step")), kept);
        json_decref(document);
    }
}

TEST(the_mode_cached_takes_this_cards_record_then_another_cards_then_the_model)
{
    /* The cache that was raced has every code, so the model would take the first. */
    setenv("JITGEMM_CACHE_DIR", scratch_path("cache").text, 1);
    fake_gpu(0)->name = "Smaller GPU";
    fake_gpu(0)->sm_count = 78;
    assert_serves(SIZE, FASTEST, ORIGIN_NEIGHBOUR);
    assert_serves(64LL * SIZE, 0, ORIGIN_MODEL);
    toy.codes[1].ns = 20e3;
    assert_int_equal(toy_plan(SIZE, (struct request){0}).origin, ORIGIN_TUNED);
    assert_serves(SIZE, 1, ORIGIN_RECORD);

    assert_ok(jit_release());
    fake_gpu(0)->name = "Third GPU";
    fake_gpu(0)->sm_count = 114;
    assert_serves(SIZE, FASTEST, ORIGIN_NEIGHBOUR);
    toy.codes[FASTEST].largest_size = SIZE - 1;
    assert_serves(SIZE, 1, ORIGIN_NEIGHBOUR);
}

TEST(a_record_of_another_architecture_is_not_borrowed)
{
    edit_record("arch", json_string("sm_80"));
    import(false);
    fake_gpu(0)->name = "Other GPU";
    assert_serves(SIZE, FASTEST, ORIGIN_MODEL);
}

TEST(every_cut_and_every_changed_byte_is_refused)
{
    for (size_t at = 0; at < bundle.size; at++) {
        assert_int_not_equal(import_check(bundle.data, at), STATUS_OK);
        bundle.data[at] ^= 0x10;
        assert_int_not_equal(import_check(bundle.data, bundle.size), STATUS_OK);
        bundle.data[at] ^= 0x10;
    }
    bundle.data[8] = 2;
    assert_refused(import_check(bundle.data, bundle.size), STATUS_UNSUPPORTED, "format 2");
}

TEST(a_name_that_is_not_an_entrys_is_refused_by_that_name)
{
    static const char *const names[] = {
        "../escape",
        "/etc/escape",
        "cubins/../../escape.cubin",
        "cubins/" DIGEST "/../../../1.cubin",
        "cubins/" DIGEST "/...cubin",
        "cubins/" DIGEST "//1.cubin",
        "cubins/" DIGEST "/1.pin",
        "cubins/" DIGEST "/1.cubin.0123456789abcdef.tmp",
        "cubins/" DIGEST,
        "records/../" DIGEST "/1.json",
        "records/GPU/" DIGEST "/1.json/more",
    };
    for (int i = 0; i < COUNT_OF(names); i++) {
        set_member(names[i], "", 0);
        pack();
        assert_refused(import_check(bundle.data, bundle.size), STATUS_INVALID, names[i]);
        assert_contains(failure_text(), "neither a cubin's name nor a record's");
        json_object_del(bundle.members, names[i]);
    }
}

TEST(a_member_that_is_unsound_or_too_large_is_refused_by_name)
{
    json_object_set(bundle.members, "cubins/" DIGEST "/13.0.88.cubin",
                    json_object_get(bundle.members, bundle.cubin.text));
    pack();
    assert_refused(import_check(bundle.data, bundle.size), STATUS_INVALID, DIGEST);
    json_object_del(bundle.members, "cubins/" DIGEST "/13.0.88.cubin");
    edit_record("winner", json_null());
    assert_refused(import_check(bundle.data, bundle.size), STATUS_INVALID, bundle.record.text);

    const size_t large = (64 << 20) + 1;
    char *zeros = calloc(large, 1);
    assert_present(zeros);
    set_member(bundle.cubin.text, zeros, large);
    free(zeros);
    pack();
    assert_refused(import_check(bundle.data, bundle.size), STATUS_INVALID, "larger than 64 MiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        bundle_test(an_imported_winner_serves_and_no_limit_evicts_it),
        bundle_test(a_bundle_is_held_in_memory_where_the_cache_cannot_be_written),
        bundle_test(a_second_import_writes_nothing_unless_it_mends_damage),
        bundle_test(a_record_gives_way_only_to_one_at_least_as_good),
        bundle_test(the_mode_cached_takes_this_cards_record_then_another_cards_then_the_model),
        bundle_test(a_record_of_another_architecture_is_not_borrowed),
        bundle_test(every_cut_and_every_changed_byte_is_refused),
        bundle_test(a_name_that_is_not_an_entrys_is_refused_by_that_name),
        bundle_test(a_member_that_is_unsound_or_too_large_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
