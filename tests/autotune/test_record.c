/* What a tuning record holds, and which records are not believed. */
#include "autotune/record.h"
#include "jitgemm.h"
#include "tests/support/toy.h"

enum { SIZE = 1000 };

static enum origin plan_in_new_process(void)
{
    assert_ok(jit_release());
    return toy_plan(SIZE, (struct request){0}).origin;
}

static json_t *read_record(void)
{
    json_t *record = json_load_file(scratch_file(".json", 0).text, 0, NULL);
    assert_present(record);
    return record;
}

static const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    assert_that(text, "there is no %s", key);
    return text;
}

static json_t *entry_of(const json_t *record, int code)
{
    struct variant variant = toy_variant(code);
    const json_t *entries = json_object_get(record, "candidates");
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (strcmp(text_at(json_array_get(entries, i), "variant"), variant_format(&variant).text) ==
            0)
            return json_array_get(entries, i);
    assert_that(false, "the record lacks code %d", code);
}

/* Changes one member and signs the record again. Takes the reference to `value`. */
static void plant(const char *key, json_t *value)
{
    json_t *record = read_record();
    json_object_set_new(record, key, value);
    json_object_del(record, "checksum");
    char *text = json_dumps(record, JSON_COMPACT | JSON_SORT_KEYS);
    assert_present(text);
    json_object_set_new(record, "checksum", json_string(digest_of(text, strlen(text)).hex));
    assert_int_equal(json_dump_file(record, scratch_file(".json", 0).text, JSON_INDENT(8)), 0);
    free(text);
    json_decref(record);
}

TEST(a_record_is_json_with_the_winner_and_every_candidates_time)
{
    toy.codes[3].ns = 80e3;
    assert_int_equal(plan_in_new_process(), ORIGIN_TUNED);
    json_t *record = read_record();
    assert_string_equal(text_at(record, "problem"), "toy:size=1000");
    assert_string_equal(text_at(record, "gpu"), fake_gpu(0)->name);
    assert_string_equal(text_at(record, "winner"), "toy:code=3,order=0");
    for (int code = 0; code < toy.code_count; code++)
        assert_near(json_number_value(json_object_get(entry_of(record, code), "ns")),
                    toy.codes[code].ns, 1e-4);
    json_decref(record);
}

TEST(a_wrong_candidate_is_saved_only_as_rejected)
{
    toy.codes[1] = (struct toy_code){.ns = 1e3, .writes_half = true};
    assert_int_equal(plan_in_new_process(), ORIGIN_TUNED);
    json_t *record = read_record();
    assert_string_equal(text_at(record, "winner"), "toy:code=0,order=0");
    assert_contains(text_at(entry_of(record, 1), "rejected"), "wrong result");
    assert_null(json_object_get(entry_of(record, 1), "ns"));
    json_decref(record);
}

TEST(case_3_a_damaged_record_is_a_miss_and_is_rewritten)
{
    assert_int_equal(plan_in_new_process(), ORIGIN_TUNED);
    for (enum damage damage = 0; damage < DAMAGE_KINDS; damage++) {
        file_damage(scratch_file(".json", 0).text, damage);
        assert_int_equal(plan_in_new_process(), ORIGIN_TUNED);
        assert_int_equal(plan_in_new_process(), ORIGIN_RECORD);
    }
    assert_int_equal(scratch_count(""), 1);
}

TEST(a_changed_winner_fails_the_checksum)
{
    assert_int_equal(plan_in_new_process(), ORIGIN_TUNED);
    json_t *record = read_record();
    json_object_set_new(record, "winner", json_string("toy:code=1,order=0"));
    assert_int_equal(json_dump_file(record, scratch_file(".json", 0).text, 0), 0);
    json_decref(record);
    assert_int_equal(plan_in_new_process(), ORIGIN_TUNED);
}

TEST(case_10_an_impossible_winner_is_discarded)
{
    static const char *const winners[] = {
        "toy:code=9999", "toy:colour=1", "retired:code=1", "", "toy:code=8", "toy:code=9",
    };
    toy.codes[8].largest_size = SIZE - 1;
    toy.codes[9].flaw = TOY_BROKEN;
    assert_int_equal(plan_in_new_process(), ORIGIN_TUNED);
    for (int i = 0; i < COUNT_OF(winners); i++) {
        plant("winner", json_string(winners[i]));
        assert_int_equal(plan_in_new_process(), ORIGIN_TUNED);
    }
}

TEST(a_record_of_another_format_or_problem_is_a_miss)
{
    assert_int_equal(plan_in_new_process(), ORIGIN_TUNED);
    plant("format", json_integer(1000));
    assert_int_equal(plan_in_new_process(), ORIGIN_TUNED);
    plant("problem", json_string("toy:size=1000,colour=green"));
    assert_int_equal(plan_in_new_process(), ORIGIN_TUNED);
    plant("winner", json_integer(1));
    assert_int_equal(plan_in_new_process(), ORIGIN_TUNED);
}

TEST(a_record_from_before_a_knob_existed_still_opens)
{
    assert_int_equal(plan_in_new_process(), ORIGIN_TUNED);
    plant("winner", json_string("toy:code=0"));
    plant("added_later", json_true());
    assert_int_equal(plan_in_new_process(), ORIGIN_RECORD);
}

TEST(case_10_a_winner_from_another_compiler_is_checked_once)
{
    assert_int_equal(plan_in_new_process(), ORIGIN_TUNED);
    plant("compiler", json_string("12.0.1"));
    toy.codes[0].runs = 0;
    assert_int_equal(plan_in_new_process(), ORIGIN_RECORD);
    assert_int_equal(plan_in_new_process(), ORIGIN_RECORD);
    assert_int_equal(toy.codes[0].runs, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        toy_test(a_record_is_json_with_the_winner_and_every_candidates_time),
        toy_test(a_wrong_candidate_is_saved_only_as_rejected),
        toy_test(case_3_a_damaged_record_is_a_miss_and_is_rewritten),
        toy_test(a_changed_winner_fails_the_checksum),
        toy_test(case_10_an_impossible_winner_is_discarded),
        toy_test(a_record_of_another_format_or_problem_is_a_miss),
        toy_test(a_record_from_before_a_knob_existed_still_opens),
        toy_test(case_10_a_winner_from_another_compiler_is_checked_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
