/* A cubin's file, as it is and with its checksum put right. */
#include "jit/binary.h"
#include "jit/entry.h"
#include "tests/fuzz/fuzz.h"

enum { RECIPE_OFFSET = DIGEST_LENGTH + 8 };

static void unpack(const char *entry, size_t size)
{
    struct digest recipe = digest_of("", 0);
    if (size >= RECIPE_OFFSET + DIGEST_LENGTH && !memchr(entry + RECIPE_OFFSET, 0, DIGEST_LENGTH))
        memcpy(recipe.hex, entry + RECIPE_OFFSET, DIGEST_LENGTH);
    struct compilation parts;
    if (entry_unpack(entry_name(&recipe, "13.0.88").text, entry, size, &parts))
        return;
    char arch[ARCH_NAME_SIZE];
    struct target target;
    entry_arch(&parts, arch);
    target_resembling(arch, &target);
    binary_read_log(&(struct binary){0}, parts.log);

    size_t packed_size = 0;
    char *packed = entry_pack(&recipe, &parts, &packed_size);
    REQUIRE(packed && packed_size <= size);
    REQUIRE(!entry_unpack(entry_name(&recipe, "13.0.88").text, packed, packed_size, NULL));
    free(packed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    unpack((const char *)data, size);
    if (size < DIGEST_LENGTH)
        return 0;
    char *entry = malloc(size);
    REQUIRE(entry);
    memcpy(entry, data, size);
    memcpy(entry, digest_of(entry + DIGEST_LENGTH, size - DIGEST_LENGTH).hex, DIGEST_LENGTH);
    unpack(entry, size);
    free(entry);
    return 0;
}
