#include "autotune/record.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "autotune/cards.h"
#include "autotune/record_file.h"
#include "autotune/record_memo.h"
#include "jit/held.h"
#include "jit/store.h"
#include "jit/text.h"

static const char record_suffix[] = ".json";

/* Ends in a slash. */
static struct name folder_of(const struct problem *problem, const struct target *target)
{
    struct name name = card_folder(target);
    text_append(name.text, sizeof name.text, "/%s/", problem_bucket(problem).hex);
    return name;
}

static bool varies_in_bucket(const struct problem *problem, int field)
{
    const struct field *about = &problem->operation->fields[field];
    return about->kind == FIELD_SIZE ||
           (about->kind == FIELD_COUNT && problem->values[field] != about->fallback);
}

/* What differs within a bucket names the file: 300x4096x4096.json, or 0.json if nothing does. */
struct name record_name(const struct problem *problem, const struct target *target)
{
    struct name name = folder_of(problem, target);
    const char *separator = "";
    for (int field = 0; field < problem->operation->field_count; field++) {
        if (varies_in_bucket(problem, field)) {
            text_append(name.text, sizeof name.text, "%s%" PRId64, separator,
                        problem->values[field]);
            separator = "x";
        }
    }
    text_append(name.text, sizeof name.text, "%s%s", separator[0] ? "" : "0", record_suffix);
    return name;
}

/* Takes the reference to the document. False only if it may not replace and the name is taken. */
static bool publish(const struct name *name, json_t *document, bool replace)
{
    char *text = document ? record_file_pack(document) : NULL;
    json_decref(document);
    if (!text)
        return true;
    bool stored = (replace ? store_write : store_add)(name->text, text, strlen(text));
    bool taken = !stored && !replace && errno == EEXIST;
    if (!stored && !taken)
        held_put(name->text, text, strlen(text));
    free(text);
    return !taken;
}

static const char *unpack_once(const char *name, const char *data, size_t size, void *untyped)
{
    json_t **document = untyped;
    struct digest bytes = digest_of(data, size);
    *document = record_memo_find(&bytes);
    if (*document)
        return NULL;
    const char *fault = record_file_unpack(name, data, size, document);
    if (!fault)
        record_memo_keep(&bytes, *document);
    return fault;
}

json_t *record_load_named(const char *name)
{
    size_t size = 0;
    json_t *document = NULL;
    free(store_read_sound(name, &size, unpack_once, &document));
    return document;
}

json_t *record_load(const struct problem *problem, const struct target *target)
{
    return record_load_named(record_name(problem, target).text);
}

static json_t *describe_candidate(const struct candidate *candidate)
{
    static const char *const rounds[] = {
        [ROUND_SCREEN] = "screen", [ROUND_HEAT] = "heat",   [ROUND_SEMIFINAL] = "semifinal",
        [ROUND_POLISH] = "polish", [ROUND_FINAL] = "final",
    };
    json_t *entry = json_pack("{s:s, s:I}", "variant", variant_format(&candidate->variant).text,
                              "model_ns", (json_int_t)llround(candidate->model_ns));
    if (candidate->round != ROUND_NONE) {
        json_object_set_new(entry, "ns", json_integer(llround(candidate->measured_ns)));
        json_object_set_new(entry, "round", json_string(rounds[candidate->round]));
    }
    if (candidate->screen_ns > 0)
        json_object_set_new(entry, "screen_ns", json_integer(llround(candidate->screen_ns)));
    if (candidate->rejection[0])
        json_object_set_new(entry, "rejected", json_string(candidate->rejection));
    return entry;
}

static bool save(const struct tuning *tuning, bool replace)
{
    const struct candidates *candidates = &tuning->candidates;
    const struct candidate *winner = &candidates->items[0];
    json_t *entries = json_array();
    for (int i = 0; i < candidates->count; i++)
        json_array_append_new(entries, describe_candidate(&candidates->items[i]));
    json_t *document = json_pack(
        "{s:i, s:s, s:s, s:s, s:s, s:s, s:s, s:b, s:b, s:o}", "format", RECORD_FORMAT, "gpu",
        candidates->target->gpu, "arch", candidates->target->arch, "problem",
        problem_format(candidates->problem).text, "winner", variant_format(&winner->variant).text,
        "recipe", winner->binary->recipe.hex, "compiler", winner->binary->compiler, "exhaustive",
        tuning->exhaustive, "provisional", tuning->provisional, "candidates", entries);
    const struct custom *custom = candidates->problem->operation->custom;
    if (custom)
        json_object_set_new(document, "source", json_string(custom->key.hex));
    struct name name = record_name(candidates->problem, candidates->target);
    return publish(&name, document, replace);
}

void record_save(const struct tuning *tuning)
{
    save(tuning, true);
}

bool record_save_first(const struct tuning *tuning)
{
    return save(tuning, false);
}

void record_renew(const struct record *record, const struct target *target,
                  const struct binary *binary)
{
    json_t *document = record_load(&record->problem, target);
    if (!document)
        return;
    /* Another process may have tuned the problem again meanwhile. */
    const char *text = json_string_value(json_object_get(document, "winner"));
    struct variant winner;
    if (!text || variant_parse(record->problem.operation, text, &winner) != STATUS_OK ||
        !variant_equal(&winner, &record->winner)) {
        json_decref(document);
        return;
    }
    json_object_set_new(document, "recipe", json_string(binary->recipe.hex));
    json_object_set_new(document, "compiler", json_string(binary->compiler));
    struct name name = record_name(&record->problem, target);
    publish(&name, document, true);
}

bool record_read(const struct problem *tuned, const struct target *target, struct record *record)
{
    json_t *document = record_load(tuned, target);
    bool sound = document && problem_is_written(tuned, record_file_text(document, "problem")) &&
                 strcmp(record_file_text(document, "arch"), target->arch) == 0 &&
                 variant_parse(tuned->operation, record_file_text(document, "winner"),
                               &record->winner) == STATUS_OK;
    if (sound) {
        record->problem = *tuned;
        record->adapted = false;
        record->exhaustive = json_is_true(json_object_get(document, "exhaustive"));
        record->provisional = json_is_true(json_object_get(document, "provisional"));
        snprintf(record->recipe.hex, sizeof record->recipe.hex, "%s",
                 record_file_text(document, "recipe"));
        snprintf(record->compiler, sizeof record->compiler, "%s",
                 record_file_text(document, "compiler"));
    }
    json_decref(document);
    return sound;
}

static const char *variant_text_of(const json_t *entry)
{
    const char *text = json_string_value(json_object_get(entry, "variant"));
    return text ? text : "";
}

bool record_race_saw(const struct record *record, const struct target *target,
                     const struct family *family)
{
    json_t *document = record_load(&record->problem, target);
    const json_t *entries = json_object_get(document, "candidates");
    bool saw = false;
    for (size_t i = 0; i < json_array_size(entries) && !saw; i++) {
        const char *text = variant_text_of(json_array_get(entries, i));
        size_t length = strcspn(text, ":");
        saw = length == strlen(family->name) && strncmp(text, family->name, length) == 0;
    }
    json_decref(document);
    return saw;
}

bool record_find_spare(const struct record *record, const struct problem *problem,
                       const struct target *target, struct variant *spare)
{
    json_t *document = record_load(&record->problem, target);
    const json_t *entries = json_object_get(document, "candidates");
    bool found = false;
    for (size_t i = 0; i < json_array_size(entries) && !found; i++) {
        const json_t *entry = json_array_get(entries, i);
        found = json_object_get(entry, "round") &&
                variant_parse(problem->operation, variant_text_of(entry), spare) == STATUS_OK &&
                !variant_objection(spare, problem, target) &&
                !variant_needs_workspace(spare, problem);
    }
    json_decref(document);
    return found;
}

struct listing {
    const struct problem *member;
    record_visitor *visit;
    void *user;
};

static void visit_file(const char *file, void *user)
{
    const struct listing *listing = user;
    struct problem tuned = *listing->member;
    for (int field = 0; field < tuned.operation->field_count; field++) {
        if (!varies_in_bucket(listing->member, field))
            continue;
        char *end = NULL;
        tuned.values[field] = strtoll(file, &end, 10);
        if (tuned.values[field] < 1)
            return;
        file = end + (*end == 'x');
    }
    listing->visit(&tuned, listing->user);
}

void record_list(const struct problem *member, const struct target *target, record_visitor *visit,
                 void *user)
{
    struct name folder = folder_of(member, target);
    struct listing listing = {member, visit, user};
    store_list(folder.text, record_suffix, visit_file, &listing);
}

void record_release_all(void)
{
    held_drop("records/");
    record_memo_release();
}
