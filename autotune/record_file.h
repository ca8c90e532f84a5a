/* A record's bytes: JSON with a format number and a checksum. */
#ifndef AUTOTUNE_RECORD_FILE_H
#define AUTOTUNE_RECORD_FILE_H

#include <jansson.h>
#include <stdbool.h>

enum { RECORD_FORMAT = 1 };

/* Signs the document. The caller frees the text, which is NULL if memory is short. */
char *record_file_pack(json_t *document);

/* A store_judge. `document` is NULL, or a json_t ** that gets a sound one for the caller to decref.
 * Such a document has every key of docs/cache.md's that a call needs, with its type. */
const char *record_file_unpack(const char *name, const char *data, size_t size, void *document);

/* The one fault that is not damage. */
extern const char record_file_is_newer[];

/* One of a sound document's texts. */
const char *record_file_text(const json_t *document, const char *key);

/* Higher is better: a final race beats a provisional one, and then an exhaustive one the rest. */
int record_rank(bool provisional, bool exhaustive);
int record_file_rank(const json_t *document);

#endif
