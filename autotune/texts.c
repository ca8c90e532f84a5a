#include "autotune/texts.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { CHAINS = 1024 };

/* A text's id is the address of its characters. */
struct entry {
    struct entry *next;
    char text[];
};

/* An entry is whole before it is linked in, and never leaves. */
static _Atomic(struct entry *) chains[CHAINS];
static atomic_int count;

static int64_t find(const struct entry *entry, const char *text)
{
    for (; entry; entry = entry->next)
        if (strcmp(entry->text, text) == 0)
            return (int64_t)(uintptr_t)entry->text;
    return 0;
}

status texts_intern(const char *name, const char *text, int64_t *id)
{
    size_t length = strnlen(text, LONGEST_TEXT + 1);
    if (length > LONGEST_TEXT)
        return FAIL(STATUS_INVALID, "%s is longer than %d bytes", name, LONGEST_TEXT);
    _Atomic(struct entry *) *chain = &chains[XXH3_64bits(text, length) % CHAINS];
    struct entry *first = atomic_load_explicit(chain, memory_order_acquire);
    *id = find(first, text);
    if (*id || length == 0)
        return STATUS_OK;

    if (count >= MOST_TEXTS)
        return FAIL(STATUS_NO_MEMORY,
                    "%s is new, but a process keeps at most %d texts: pass the values that change "
                    "as scalars",
                    name, MOST_TEXTS);
    struct entry *entry = malloc(sizeof *entry + length + 1);
    if (!entry)
        return FAIL_MEMORY();
    memcpy(entry->text, text, length + 1);
    entry->next = first;
    while (!atomic_compare_exchange_weak(chain, &entry->next, entry)) {
        *id = find(entry->next, text);
        if (*id) {
            free(entry);
            return STATUS_OK;
        }
    }
    count++;
    *id = find(entry, text);
    return STATUS_OK;
}

const char *texts_get(int64_t id)
{
    return id ? (const char *)(uintptr_t)id : "";
}
