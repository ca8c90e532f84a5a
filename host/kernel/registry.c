/* The kernel files that this process has opened. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "host/kernel/kernel.h"

enum { MOST_KERNELS = 4096 };

/* The newest first. A kernel is whole before it is linked in, and never leaves. */
static _Atomic(struct kernel *) kernels;
static atomic_int count;

const struct kernel *kernel_find(const char *key)
{
    const struct kernel *kernel = kernels;
    while (kernel && strcmp(kernel->custom.key.hex, key) != 0)
        kernel = kernel->next;
    return kernel;
}

/* With a NULL key, any will do. */
static const struct kernel *find_named(const struct kernel *kernel, const char *name,
                                       const struct digest *key)
{
    while (kernel && (strcmp(kernel->operation.name, name) != 0 ||
                      (key && strcmp(kernel->custom.key.hex, key->hex) != 0)))
        kernel = kernel->next;
    return kernel;
}

/* `*kernel` is `fresh` only if that was kept. */
static status keep(struct kernel *fresh, const struct kernel **kernel)
{
    fresh->next = kernels;
    do {
        *kernel = find_named(fresh->next, fresh->operation.name, &fresh->custom.key);
        if (*kernel)
            return STATUS_OK;
        if (count >= MOST_KERNELS)
            return FAIL(STATUS_NO_MEMORY, "a process can open at most %d different kernel files",
                        MOST_KERNELS);
    } while (!atomic_compare_exchange_weak(&kernels, &fresh->next, fresh));
    count++;
    *kernel = fresh;
    return STATUS_OK;
}

static status open_named(const char *name, const char *text, const struct kernel **kernel)
{
    const struct kernel *latest = find_named(kernels, name, NULL);
    if (!text && latest && latest->from_text) {
        *kernel = latest;
        return STATUS_OK;
    }
    struct kernel *fresh = calloc(1, sizeof *fresh);
    if (!fresh)
        return FAIL_MEMORY();
    fresh->from_text = text != NULL;
    status outcome = sources_read(name, text, &fresh->file);
    if (outcome == STATUS_OK)
        outcome = kernel_assemble(fresh);
    if (outcome == STATUS_OK)
        outcome = keep(fresh, kernel);
    if (*kernel != fresh) {
        sources_free(&fresh->file);
        free(fresh);
    }
    return outcome;
}

status kernel_open(const char *path, const char *text, const struct kernel **kernel)
{
    char *name = NULL;
    *kernel = NULL;
    status outcome = sources_name(path, &name);
    if (outcome == STATUS_OK)
        outcome = open_named(name, text, kernel);
    free(name);
    return outcome;
}
