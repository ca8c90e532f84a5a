#include "autotune/record.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "jit/store.h"
#include "jit/text.h"

enum { RECORD_FORMAT = 1, RECORD_NAME_SIZE = 320 };
static const char record_suffix[] = ".json";

struct record_name {
    char text[RECORD_NAME_SIZE];
};

/* Name -> document, for the records that the store would not take. */
static json_t *unstored;
static pthread_mutex_t unstored_lock = PTHREAD_MUTEX_INITIALIZER;

/* Ends in a slash. One name can cover cards with different numbers of SMs. */
static struct record_name folder_of(const struct problem *problem, const struct target *target)
{
    struct record_name name = {"records/"};
    for (const char *at = target->gpu; *at; at++)
        text_append(name.text, sizeof name.text, "%c", isalnum((unsigned char)*at) ? *at : '-');
    text_append(name.text, sizeof name.text, "-%dSM", target->sm_count);
    if (target->through_ptx)
        text_append(name.text, sizeof name.text, "-as-%s", target->arch);
    text_append(name.text, sizeof name.text, "/%s/", problem_bucket(problem).hex);
    return name;
}

static bool varies_in_bucket(const struct problem *problem, int field)
{
    const struct field *about = &problem->operation->fields[field];
    return about->kind == FIELD_SIZE ||
           (about->kind == FIELD_COUNT && problem->values[field] != about->fallback);
}

/* What differs within a bucket names the file: 300x4096x4096.json. */
static struct record_name name_of(const struct problem *problem, const struct target *target)
{
    struct record_name name = folder_of(problem, target);
    const char *separator = "";
    for (int field = 0; field < problem->operation->field_count; field++) {
        if (varies_in_bucket(problem, field)) {
            text_append(name.text, sizeof name.text, "%s%" PRId64, separator,
                        problem->values[field]);
            separator = "x";
        }
    }
    text_append(name.text, sizeof name.text, "%s", record_suffix);
    return name;
}

/* Of the document without its checksum, in a spelling that whitespace does not change. */
static struct digest checksum_of(json_t *document)
{
    json_object_del(document, "checksum");
    char *text = json_dumps(document, JSON_COMPACT | JSON_SORT_KEYS);
    struct digest checksum = text ? digest_of(text, strlen(text)) : (struct digest){""};
    free(text);
    return checksum;
}

/* Takes the reference to the document. */
static void publish(const struct record_name *name, json_t *document)
{
    json_object_set_new(document, "checksum", json_string(checksum_of(document).hex));
    char *text = json_dumps(document, JSON_INDENT(1));
    bool stored = text && store_write(name->text, text, strlen(text));
    free(text);

    pthread_mutex_lock(&unstored_lock);
    if (!stored && !unstored)
        unstored = json_object();
    if (stored)
        json_object_del(unstored, name->text);
    else
        json_object_set(unstored, name->text, document);
    json_decref(document);
    pthread_mutex_unlock(&unstored_lock);
}

static json_t *read_stored(const struct record_name *name)
{
    size_t size = 0;
    char *text = store_read(name->text, &size);
    json_t *document = text ? json_loadb(text, size, JSON_REJECT_DUPLICATES, NULL) : NULL;
    free(text);

    struct digest stated = {""};
    const char *checksum = NULL;
    int format = 0;
    if (json_unpack(document, "{s:i, s:s}", "format", &format, "checksum", &checksum) == 0)
        snprintf(stated.hex, sizeof stated.hex, "%s", checksum);
    if (format == RECORD_FORMAT && stated.hex[0] &&
        strcmp(stated.hex, checksum_of(document).hex) == 0)
        return document;
    json_decref(document);
    return NULL;
}

json_t *record_load(const struct problem *problem, const struct target *target)
{
    struct record_name name = name_of(problem, target);
    pthread_mutex_lock(&unstored_lock);
    json_t *document = json_deep_copy(json_object_get(unstored, name.text));
    pthread_mutex_unlock(&unstored_lock);
    return document ? document : read_stored(&name);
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

void record_save(const struct tuning *tuning)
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
    struct record_name name = name_of(candidates->problem, candidates->target);
    if (document)
        publish(&name, document);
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
    struct record_name name = name_of(&record->problem, target);
    publish(&name, document);
}

bool record_read(const struct problem *tuned, const struct target *target, struct record *record)
{
    json_t *document = record_load(tuned, target);
    const char *problem = NULL;
    const char *winner = NULL;
    const char *recipe = NULL;
    const char *compiler = NULL;
    int exhaustive = 0;
    int provisional = 0;
    bool sound = json_unpack(document, "{s:s, s:s, s:s, s:s, s:b, s:b}", "problem", &problem,
                             "winner", &winner, "recipe", &recipe, "compiler", &compiler,
                             "exhaustive", &exhaustive, "provisional", &provisional) == 0 &&
                 strcmp(problem, problem_format(tuned).text) == 0 &&
                 variant_parse(tuned->operation, winner, &record->winner) == STATUS_OK;
    if (sound) {
        record->problem = *tuned;
        record->adapted = false;
        record->exhaustive = exhaustive;
        record->provisional = provisional;
        snprintf(record->recipe.hex, sizeof record->recipe.hex, "%s", recipe);
        snprintf(record->compiler, sizeof record->compiler, "%s", compiler);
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

static void visit_unstored(const struct record_name *folder, struct listing *listing)
{
    pthread_mutex_lock(&unstored_lock);
    json_t *names = json_array();
    const char *name = NULL;
    json_t *document = NULL;
    json_object_foreach (unstored, name, document) {
        if (strncmp(name, folder->text, strlen(folder->text)) == 0)
            json_array_append_new(names, json_string(name + strlen(folder->text)));
    }
    pthread_mutex_unlock(&unstored_lock);
    for (size_t i = 0; i < json_array_size(names); i++)
        visit_file(json_string_value(json_array_get(names, i)), listing);
    json_decref(names);
}

void record_list(const struct problem *member, const struct target *target, record_visitor *visit,
                 void *user)
{
    struct record_name folder = folder_of(member, target);
    struct listing listing = {member, visit, user};
    store_list(folder.text, record_suffix, visit_file, &listing);
    visit_unstored(&folder, &listing);
}

void record_release_all(void)
{
    pthread_mutex_lock(&unstored_lock);
    json_decref(unstored);
    unstored = NULL;
    pthread_mutex_unlock(&unstored_lock);
}
