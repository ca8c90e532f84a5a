/* Walks what jitgemm wrote in one place. Other files, and links below the top, are passed over. */
#ifndef JIT_INVENTORY_H
#define JIT_INVENTORY_H

#include <stddef.h>

#include "jit/names.h"
#include "jit/place.h"

/* Valid during its visit. */
struct item {
    const struct place *place;
    struct name name;
    enum name_kind kind;
    int folder;       /* a descriptor of the one that holds it */
    const char *base; /* its name there */
    struct stat about;
    const char *refusal; /* why it is not believed, or NULL */
    bool inherited;      /* that is the fault of a folder above it */
};

typedef void item_visitor(const struct item *item, void *user);

/* A folder is visited after what it holds. */
void inventory_walk(const struct place *place, item_visitor *visit, void *user);

/* Only the folder that holds `name`. */
void inventory_walk_beside(const struct place *place, const char *name, item_visitor *visit,
                           void *user);

/* A file with a NUL after it, for the caller to free; else NULL, and errno says why. */
char *inventory_read(const struct item *item, size_t *size);

bool inventory_can_read(const struct item *item);
bool inventory_is_pinned(const struct item *cubin);

/* A folder goes only if it is empty. On failure errno says why. */
bool inventory_remove(const struct item *item);

#endif
