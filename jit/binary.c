#include "jit/binary.h"

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "jit/numbers.h"
#include "jit/nvrtc_library.h"
#include "jit/store.h"

enum { ENTRY_FORMAT = 1, ENTRY_NAME_SIZE = 128 };
static const char entry_magic[8] = "jitcubin";
static const char entry_suffix[] = ".cubin";

/* An entry is this header, the cubin, the PTX and the log. Both texts end in a NUL. */
struct entry_header {
    char checksum[DIGEST_LENGTH]; /* of all that follows */
    char magic[8];
    char recipe[DIGEST_LENGTH];
    uint32_t format, cubin_size, ptx_size, log_size;
};

static pthread_mutex_t binaries_lock = PTHREAD_MUTEX_INITIALIZER;
static struct binary *binaries;

static void name_entry(const struct digest *recipe, const char *compiler, char *name)
{
    snprintf(name, ENTRY_NAME_SIZE, "cubins/%s/%s%s", recipe->hex, compiler, entry_suffix);
}

/* Returns whether it was kept. */
static bool write_entry(const struct digest *recipe, const char *compiler,
                        const struct compilation *parts)
{
    struct entry_header header = {
        .format = ENTRY_FORMAT,
        .cubin_size = (uint32_t)parts->cubin_size,
        .ptx_size = (uint32_t)strlen(parts->ptx) + 1,
        .log_size = (uint32_t)strlen(parts->log) + 1,
    };
    memcpy(header.magic, entry_magic, sizeof header.magic);
    memcpy(header.recipe, recipe->hex, sizeof header.recipe);

    size_t size = sizeof header + header.cubin_size + header.ptx_size + header.log_size;
    char *entry = malloc(size);
    if (!entry)
        return false;
    char *end = mempcpy(entry, &header, sizeof header);
    end = mempcpy(end, parts->cubin, header.cubin_size);
    end = mempcpy(end, parts->ptx, header.ptx_size);
    memcpy(end, parts->log, header.log_size);
    memcpy(entry, digest_of(entry + DIGEST_LENGTH, size - DIGEST_LENGTH).hex, DIGEST_LENGTH);

    char name[ENTRY_NAME_SIZE];
    name_entry(recipe, compiler, name);
    bool kept = store_write(name, entry, size);
    free(entry);
    return kept;
}

static bool split_entry(char *entry, size_t size, const struct digest *recipe,
                        struct compilation *parts)
{
    struct entry_header header;
    if (size < sizeof header)
        return false;
    memcpy(&header, entry, sizeof header);
    struct digest checksum = digest_of(entry + DIGEST_LENGTH, size - DIGEST_LENGTH);
    if (memcmp(header.checksum, checksum.hex, DIGEST_LENGTH) != 0 ||
        memcmp(header.magic, entry_magic, sizeof header.magic) != 0 ||
        memcmp(header.recipe, recipe->hex, DIGEST_LENGTH) != 0 || header.format != ENTRY_FORMAT ||
        size != sizeof header + header.cubin_size + header.ptx_size + header.log_size)
        return false;
    parts->cubin = entry + sizeof header;
    parts->cubin_size = header.cubin_size;
    parts->ptx = parts->cubin + header.cubin_size;
    parts->log = parts->ptx + header.ptx_size;
    return true;
}

/* The whole entry for the caller to free, with `parts` pointing into it; NULL unless it is sound.
 */
static char *read_entry(const struct digest *recipe, const char *compiler,
                        struct compilation *parts)
{
    char name[ENTRY_NAME_SIZE];
    name_entry(recipe, compiler, name);
    size_t size = 0;
    char *entry = store_read(name, &size);
    if (entry && split_entry(entry, size, recipe, parts))
        return entry;
    free(entry);
    return NULL;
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
                                  const struct compilation *parts, bool stored)
{
    size_t ptx_size = stored ? 0 : strlen(parts->ptx) + 1;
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
        if (!stored)
            binary->ptx = memcpy(binary->cubin + parts->cubin_size, parts->ptx, ptx_size);
        snprintf(binary->compiler, sizeof binary->compiler, "%s", compiler);
        binary_read_log(binary, parts->log);
        known = binaries = binary;
    }
    pthread_mutex_unlock(&binaries_lock);
    return known;
}

static const struct binary *find_in_store(const struct digest *recipe, const char *compiler)
{
    struct compilation parts;
    char *entry = read_entry(recipe, compiler, &parts);
    const struct binary *binary = entry ? adopt(recipe, compiler, &parts, true) : NULL;
    free(entry);
    return binary;
}

struct newest {
    const struct digest *recipe;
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
    const struct binary *binary = find_in_store(newest->recipe, compiler);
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
        return find_in_store(&digest, compiler);

    char folder[ENTRY_NAME_SIZE];
    snprintf(folder, sizeof folder, "cubins/%s", digest.hex);
    struct newest newest = {.recipe = &digest};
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
    TRY(compiler_run(recipe, &result));
    struct digest digest = recipe_digest(recipe);
    bool stored = write_entry(&digest, compiler->version, &result);
    *binary = adopt(&digest, compiler->version, &result, stored);
    compilation_free(&result);
    return *binary ? STATUS_OK : FAIL_MEMORY();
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

void binary_release_all(void)
{
    pthread_mutex_lock(&binaries_lock);
    while (binaries) {
        struct binary *next = binaries->next;
        free(binaries);
        binaries = next;
    }
    pthread_mutex_unlock(&binaries_lock);
}
