/* The kernel files that this process has opened. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "host/kernel/kernel.h"

enum { MOST_KERNELS = 4096 };

/* The newest first. A kernel is whole before it is linked in, and never leaves. */
static _Atomic(struct kernel *) kernels;
static atomic_int count;
static atomic_long text_turns;

const struct kernel *kernel_find(const char *key)
{
    const struct kernel *kernel = kernels;
    while (kernel && strcmp(kernel->custom.key.hex, key) != 0)
        kernel = kernel->next;
    return kernel;
}

static struct kernel *find_twin(const struct kernel *fresh)
{
    struct kernel *kernel = fresh->next;
    while (kernel && (strcmp(kernel->operation.name, fresh->operation.name) != 0 ||
                      strcmp(kernel->custom.key.hex, fresh->custom.key.hex) != 0))
        kernel = kernel->next;
    return kernel;
}

/* The kernel of that name that was opened from a text last, or NULL. */
static const struct kernel *find_stand_in(const char *name)
{
    const struct kernel *last = NULL;
    for (const struct kernel *kernel = kernels; kernel; kernel = kernel->next)
        if (kernel->text_turn > (last ? last->text_turn : 0) &&
            strcmp(kernel->operation.name, name) == 0)
            last = kernel;
    return last;
}

/* `*kernel` is `fresh` only if that was kept. */
static status keep(struct kernel *fresh, struct kernel **kernel)
{
    fresh->next = kernels;
    do {
        *kernel = find_twin(fresh);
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
    struct kernel *kept = NULL;
    struct kernel *fresh = calloc(1, sizeof *fresh);
    if (!fresh)
        return FAIL_MEMORY();
    status outcome = sources_read(name, text, &fresh->file);
    if (outcome == STATUS_OK)
        outcome = kernel_assemble(fresh);
    if (outcome == STATUS_OK)
        outcome = keep(fresh, &kept);
    if (kept != fresh) {
        sources_free(&fresh->file);
        free(fresh);
    }
    if (kept && text)
        kept->text_turn = ++text_turns;
    *kernel = kept;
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

status kernel_of_path(const char *path, const struct kernel **kernel)
{
    char *name = NULL;
    status outcome = sources_name(path, &name);
    *kernel = outcome == STATUS_OK ? find_stand_in(name) : NULL;
    free(name);
    return *kernel ? STATUS_OK : kernel_open(path, NULL, kernel);
}
