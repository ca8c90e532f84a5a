#include "autotune/record_file.h"

#include <stdlib.h>
#include <string.h>

#include "jit/digest.h"

const char record_file_is_newer[] = "it is a record of a later release's format";

/* Of the document without its checksum, in a spelling that whitespace does not change. */
static struct digest checksum_of(json_t *document)
{
    json_object_del(document, "checksum");
    char *text = json_dumps(document, JSON_COMPACT | JSON_SORT_KEYS);
    struct digest checksum = text ? digest_of(text, strlen(text)) : (struct digest){""};
    free(text);
    return checksum;
}

char *record_file_pack(json_t *document)
{
    json_object_set_new(document, "checksum", json_string(checksum_of(document).hex));
    return json_dumps(document, JSON_INDENT(1));
}

static const char *find_fault(json_t *document)
{
    json_int_t format = 0;
    const char *text = NULL;
    int flag = 0;
    if (json_unpack(document, "{s:I}", "format", &format) != 0 || format < RECORD_FORMAT)
        return "it is not a record";
    if (format > RECORD_FORMAT)
        return record_file_is_newer;

    struct digest stated = {""};
    if (json_unpack(document, "{s:s}", "checksum", &text) != 0 || strlen(text) != DIGEST_LENGTH)
        return "it has no checksum";
    memcpy(stated.hex, text, DIGEST_LENGTH);
    if (strcmp(stated.hex, checksum_of(document).hex) != 0)
        return "it fails its checksum";
    if (json_unpack(document, "{s:s, s:s, s:s, s:s, s:s, s:s, s:b, s:b}", "gpu", &text, "arch",
                    &text, "problem", &text, "winner", &text, "recipe", &text, "compiler", &text,
                    "exhaustive", &flag, "provisional", &flag) != 0)
        return "a key is missing or has the wrong type";
    return NULL;
}

const char *record_file_unpack(const char *name, const char *data, size_t size, void *document)
{
    (void)name;
    json_t *parsed = json_loadb(data, size, JSON_REJECT_DUPLICATES, NULL);
    const char *fault = parsed ? find_fault(parsed) : "it is not whole JSON";
    if (!fault && document)
        *(json_t **)document = parsed;
    else
        json_decref(parsed);
    return fault;
}

const char *record_file_text(const json_t *document, const char *key)
{
    return json_string_value(json_object_get(document, key));
}

int record_rank(bool provisional, bool exhaustive)
{
    return (provisional ? 0 : 2) + exhaustive;
}

int record_file_rank(const json_t *document)
{
    return record_rank(json_is_true(json_object_get(document, "provisional")),
                       json_is_true(json_object_get(document, "exhaustive")));
}
