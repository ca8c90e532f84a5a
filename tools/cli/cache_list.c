/* jitgemm cache list: each directory's records, and the size of its cubins. */
#include <stdlib.h>
#include <string.h>

#include "autotune/record_file.h"
#include "tools/cli/cache.h"
#include "tools/cli/output.h"

struct listing {
    json_t *records; /* name -> description */
    json_int_t cubins, bytes, pinned, pinned_bytes;
};

static void list_item(const struct item *item, void *user)
{
    struct listing *listing = user;
    if (item->kind == NAME_CUBIN && !item->refusal) {
        bool pinned = inventory_is_pinned(item);
        listing->cubins++;
        listing->bytes += item->about.st_size;
        listing->pinned += pinned;
        listing->pinned_bytes += pinned ? item->about.st_size : 0;
    }
    json_t *document = NULL;
    if (item->kind != NAME_RECORD || item->refusal || cache_damage(item, &document) || !document)
        return;
    static const char *const keys[] = {"gpu",    "arch",       "problem",
                                       "winner", "exhaustive", "provisional"};
    json_t *record = json_pack("{so}", "path", cache_path(item));
    for (size_t i = 0; i < sizeof keys / sizeof keys[0]; i++)
        json_object_set(record, keys[i], json_object_get(document, keys[i]));
    json_object_set_new(listing->records, item->name.text, record);
    json_decref(document);
}

static int by_gpu_and_problem(const void *left, const void *right)
{
    const json_t *a = *(const json_t *const *)left;
    const json_t *b = *(const json_t *const *)right;
    int order = strcmp(record_file_text(a, "gpu"), record_file_text(b, "gpu"));
    return order ? order
                 : strverscmp(record_file_text(a, "problem"), record_file_text(b, "problem"));
}

/* NULL if memory is short. */
static json_t *sorted_values(json_t *records)
{
    void **values = calloc(json_object_size(records) + 1, sizeof *values);
    if (!values)
        return NULL;
    size_t count = 0;
    const char *name = NULL;
    json_t *record = NULL;
    json_object_foreach (records, name, record)
        values[count++] = record;
    qsort(values, count, sizeof *values, by_gpu_and_problem);
    json_t *sorted = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append(sorted, values[i]);
    free(values);
    return sorted;
}

static void print_place(const struct place *place, const struct listing *listing,
                        const json_t *records)
{
    json_int_t count = (json_int_t)json_array_size(records);
    printf("%s%s: %lld record%s, %lld cubin%s in %.1f MiB, %lld pinned in %.1f MiB\n", place->path,
           place->own ? "" : " (only read)", count, cache_plural(count), listing->cubins,
           cache_plural(listing->cubins), cache_mib(listing->bytes), listing->pinned,
           cache_mib(listing->pinned_bytes));
    for (size_t i = 0; i < json_array_size(records); i++) {
        const json_t *record = json_array_get(records, i);
        printf("  %s  %s  %s%s\n", record_file_text(record, "gpu"),
               record_file_text(record, "problem"), record_file_text(record, "winner"),
               json_is_true(json_object_get(record, "provisional")) ? "  (provisional)" : "");
    }
}

struct output {
    json_t *directories;
    bool prints;
};

static bool list_place(const struct place *place, void *user)
{
    const struct output *output = user;
    struct listing listing = {json_object()};
    inventory_walk(place, list_item, &listing);
    json_t *records = sorted_values(listing.records);
    json_decref(listing.records);
    if (output->prints)
        print_place(place, &listing, records);
    json_t *directory =
        json_pack("{so sb sI sI sI sI so}", "path", output_text(place->path), "layer", !place->own,
                  "cubins", listing.cubins, "bytes", listing.bytes, "pinned", listing.pinned,
                  "pinned_bytes", listing.pinned_bytes, "records", records);
    return json_array_append_new(output->directories, directory) != 0;
}

status cache_list(const struct options *options)
{
    struct output output = {json_array(), !options->json};
    status outcome = places_visit(list_place, &output) ? FAIL_MEMORY() : STATUS_OK;
    if (outcome == STATUS_OK && options->json)
        outcome = output_json(json_pack("{sO}", "directories", output.directories));
    else if (outcome == STATUS_OK && json_array_size(output.directories) == 0)
        puts("the cache is empty");
    json_decref(output.directories);
    return outcome;
}
