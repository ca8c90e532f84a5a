/* A bundle, as it is and with its checksum put right. It is merged into memory alone. */
#include "autotune/import.h"
#include "jit/bundle_file.h"
#include "jit/digest.h"
#include "jit/held.h"
#include "tests/fuzz/fuzz.h"

static status require_harmless_name(const struct member *member, void *unused)
{
    (void)unused;
    const char *name = member->name.text;
    REQUIRE(name[0] != '/' && name[0] != '.' && !strstr(name, "/.") && !strstr(name, "//"));
    return STATUS_OK;
}

static void import(const char *bundle, size_t size)
{
    bundle_file_walk(bundle, size, require_harmless_name, NULL);
    if (import_check(bundle, size) == STATUS_OK)
        REQUIRE(import_merge(bundle, size, true, &(struct imported){0}) == STATUS_OK);
    held_drop("");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    setenv("JITGEMM_CACHE_DIR", "/dev/null/cache", 1);
    import((const char *)data, size);
    if (size < DIGEST_LENGTH)
        return 0;
    char *bundle = malloc(size);
    REQUIRE(bundle);
    memcpy(bundle, data, size);
    size_t body = size - DIGEST_LENGTH;
    memcpy(bundle + body, digest_of(bundle, body).hex, DIGEST_LENGTH);
    import(bundle, size);
    free(bundle);
    return 0;
}
