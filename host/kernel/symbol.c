/* Finds a kernel's mangled name in its cubin, so that it need not be extern "C". */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "host/kernel/kernel.h"

/* Kept for the plans that are made later from a loaded module alone. */
struct symbol {
    struct digest recipe;
    struct symbol *next;
    char name[];
};

/* _Z5saxpy..., _ZL5saxpy... or _ZN5space5saxpyE...: the last name before the parameters. */
static bool is_mangled(const char *symbol, const char *name)
{
    if (strncmp(symbol, "_Z", 2) != 0)
        return false;
    bool nested = symbol[2] == 'N';
    bool matches = false;
    const char *at = symbol + 2 + nested;
    do {
        at += *at == 'L';
        char *start = NULL;
        size_t length = strtoul(at, &start, 10);
        if (length == 0 || strnlen(start, length) < length)
            break;
        matches = length == strlen(name) && strncmp(start, name, length) == 0;
        at = start + length;
    } while (nested);
    return matches;
}

static status search(const struct entry_point *entry, const struct binary *binary,
                     const char **found)
{
    /* Only kernels have a section for their parameters. */
    static const char prefix[] = ".nv.constant0.";
    const char *end = binary->cubin + binary->cubin_size;
    *found = NULL;
    for (const char *at = binary->cubin;
         (at = memmem(at, (size_t)(end - at), prefix, strlen(prefix)));) {
        at += strlen(prefix);
        if (!memchr(at, '\0', (size_t)(end - at)) ||
            (strcmp(at, entry->name) != 0 && !is_mangled(at, entry->name)))
            continue;
        if (*found && strcmp(*found, at) != 0)
            return MISTAKE(entry->position,
                           "the file makes several kernels named %s: rename its overloads, and "
                           "remove its other instantiations",
                           entry->name);
        *found = at;
    }
    return *found ? STATUS_OK
                  : MISTAKE(entry->position,
                            "%s is not a __global__ function that the file defines", entry->name);
}

status kernel_symbol(const struct kernel *kernel, const struct entry_point *entry,
                     const struct binary *binary, const char **symbol)
{
    for (const struct symbol *known = kernel->symbols; known; known = known->next) {
        *symbol = known->name;
        if (strcmp(known->recipe.hex, binary->recipe.hex) == 0)
            return STATUS_OK;
    }
    if (!binary->cubin)
        return FAIL(STATUS_NOT_CACHED, "%s has not been loaded", entry->name);
    const char *found = NULL;
    TRY(search(entry, binary, &found));
    struct symbol *added = malloc(sizeof *added + strlen(found) + 1);
    if (!added)
        return FAIL_MEMORY();
    *added = (struct symbol){binary->recipe};
    *symbol = memcpy(added->name, found, strlen(found) + 1);
    while (!atomic_compare_exchange_weak(&((struct kernel *)kernel)->symbols, &added->next, added))
        continue;
    return STATUS_OK;
}
