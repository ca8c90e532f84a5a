#include "jit/binary.h"

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "jit/dump.h"
#include "jit/entry.h"
#include "jit/eviction.h"
#include "jit/held.h"
#include "jit/native.h"
#include "jit/numbers.h"
#include "jit/nvrtc_library.h"
#include "jit/store.h"

static const char entry_suffix[] = ".cubin";

static pthread_mutex_t binaries_lock = PTHREAD_MUTEX_INITIALIZER;
static struct binary *binaries;
static _Atomic bool keeps_ptx;

static void write_entry(const struct recipe *recipe, const char *compiler,
                        const struct compilation *parts)
{
    struct digest digest = recipe_digest(recipe);
    struct name name = entry_name(&digest, compiler);
    size_t size = 0;
    char *entry = entry_pack(&digest, parts, &size);
    if (!entry)
        return;
    native_mark(recipe->arch);
    if (store_write(name.text, entry, size))
        eviction_note_write(size);
    else
        held_put(name.text, entry, size);
    free(entry);
}

/* The whole entry for the caller to free, with `parts` pointing into it; NULL unless it is sound.
 */
static char *read_entry(const struct digest *recipe, const char *compiler,
                        struct compilation *parts)
{
    size_t size = 0;
    return store_read_sound(entry_name(recipe, compiler).text, &size, entry_unpack, parts);
}

/* The largest number that stands just before `unit` anywhere in the log. */
static int largest_before(const char *log, const char *unit)
{
    int64_t largest = 0;
    for (const char *at = log; (at = strstr(at, unit)); at++) {
        const char *digits = at;
        while (digits > log && digits[-1] >= '0' && digits[-1] <= '9')
            digits--;
        largest = max64(largest, strtol(digits, NULL, 10));
    }
    return (int)largest;
}

void binary_read_log(struct binary *binary, const char *log)
{
    binary->registers = largest_before(log, " registers");
    binary->spill_bytes = largest_before(log, " bytes spill stores");
    binary->degraded = strstr(log, "Potential Performance Loss") != NULL;
}

static bool suits_driver(const char *compiler)
{
    return nvrtc_suits_driver((int)strtol(compiler, NULL, 10));
}

/* The lock is held. */
static const struct binary *find_in_memory(const struct digest *recipe, const char *compiler)
{
    for (const struct binary *binary = binaries; binary; binary = binary->next)
        if (strcmp(binary->recipe.hex, recipe->hex) == 0 &&
            (compiler ? strcmp(binary->compiler, compiler) == 0 : suits_driver(binary->compiler)))
            return binary;
    return NULL;
}

/* Gives the process a copy, unless another thread just did. NULL if memory is short. */
static const struct binary *adopt(const struct digest *recipe, const char *compiler,
                                  const struct compilation *parts)
{
    size_t ptx_size = keeps_ptx ? strlen(parts->ptx) + 1 : 0;
    pthread_mutex_lock(&binaries_lock);
    const struct binary *known = find_in_memory(recipe, compiler);
    struct binary *binary = known ? NULL : malloc(sizeof *binary + parts->cubin_size + ptx_size);
    if (binary) {
        *binary = (struct binary){
            .recipe = *recipe,
            .cubin = memcpy(binary + 1, parts->cubin, parts->cubin_size),
            .cubin_size = parts->cubin_size,
            .next = binaries,
        };
        if (ptx_size > 0)
            binary->ptx = memcpy(binary->cubin + parts->cubin_size, parts->ptx, ptx_size);
        snprintf(binary->compiler, sizeof binary->compiler, "%s", compiler);
        binary_read_log(binary, parts->log);
        known = binaries = binary;
    }
    pthread_mutex_unlock(&binaries_lock);
    return known;
}

static const struct binary *find_in_store(const struct recipe *recipe, const struct digest *digest,
                                          const char *compiler)
{
    struct compilation parts;
    char *entry = read_entry(digest, compiler, &parts);
    if (!entry)
        return NULL;
    dump_kernel(recipe, compiler, &parts);
    const struct binary *binary = adopt(digest, compiler, &parts);
    free(entry);
    return binary;
}

struct newest {
    const struct recipe *recipe;
    const struct digest *digest;
    const struct binary *binary;
};

static void consider_entry(const char *file, void *user)
{
    struct newest *newest = user;
    char compiler[COMPILER_VERSION_SIZE];
    snprintf(compiler, sizeof compiler, "%.*s", (int)(strlen(file) - strlen(entry_suffix)), file);
    if (!suits_driver(compiler) ||
        (newest->binary && strverscmp(compiler, newest->binary->compiler) < 0))
        return;
    const struct binary *binary = find_in_store(newest->recipe, newest->digest, compiler);
    if (binary)
        newest->binary = binary;
}

const struct binary *binary_find(const struct recipe *recipe, const char *compiler)
{
    if (compiler && !suits_driver(compiler))
        return NULL;
    struct digest digest = recipe_digest(recipe);
    pthread_mutex_lock(&binaries_lock);
    const struct binary *known = find_in_memory(&digest, compiler);
    pthread_mutex_unlock(&binaries_lock);
    if (known)
        return known;
    if (compiler)
        return find_in_store(recipe, &digest, compiler);

    char folder[NAME_SIZE];
    snprintf(folder, sizeof folder, "cubins/%s", digest.hex);
    struct newest newest = {.recipe = recipe, .digest = &digest};
    store_list(folder, entry_suffix, consider_entry, &newest);
    return newest.binary;
}

status binary_make(const struct recipe *recipe, const struct binary **binary)
{
    *binary = binary_find(recipe, NULL);
    if (*binary)
        return STATUS_OK;

    const struct compiler *compiler = NULL;
    TRY(compiler_load(&compiler));
    struct compilation result;
    status outcome = compiler_run(recipe, &result);
    if (outcome != STATUS_OK) {
        char reason[FAILURE_TEXT_SIZE];
        failure_save(reason);
        dump_kernel(recipe, compiler->version, &(struct compilation){.log = reason});
        return outcome;
    }
    dump_kernel(recipe, compiler->version, &result);
    struct digest digest = recipe_digest(recipe);
    /* Line information holds the working directory, which no other process should inherit. */
    if (!recipe->line_info)
        write_entry(recipe, compiler->version, &result);
    *binary = adopt(&digest, compiler->version, &result);
    compilation_free(&result);
    return *binary ? STATUS_OK : FAIL_MEMORY();
}

void binary_keep_ptx(void)
{
    keeps_ptx = true;
}

char *binary_stored_ptx(const struct binary *binary)
{
    if (binary->ptx)
        return strdup(binary->ptx);
    struct compilation parts;
    char *entry = read_entry(&binary->recipe, binary->compiler, &parts);
    char *ptx = entry ? strdup(parts.ptx) : NULL;
    free(entry);
    return ptx;
}

bool binary_stored_parts(const struct binary *binary, struct compilation *copy)
{
    struct compilation parts;
    char *entry = read_entry(&binary->recipe, binary->compiler, &parts);
    if (!entry)
        return false;
    *copy = (struct compilation){malloc(parts.cubin_size), parts.cubin_size, strdup(parts.ptx),
                                 strdup(parts.log)};
    bool whole = copy->cubin && copy->ptx && copy->log;
    if (whole)
        memcpy(copy->cubin, parts.cubin, parts.cubin_size);
    else
        compilation_free(copy);
    free(entry);
    return whole;
}

void binary_release_all(void)
{
    pthread_mutex_lock(&binaries_lock);
    while (binaries) {
        struct binary *next = binaries->next;
        free(binaries);
        binaries = next;
    }
    pthread_mutex_unlock(&binaries_lock);
    held_drop("cubins/");
    held_drop("architectures/");
}
