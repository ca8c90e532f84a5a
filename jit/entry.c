#include "jit/entry.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ENTRY_FORMAT = 1 };
static const char entry_magic[8] = "jitcubin";
static const char entry_folder[] = "cubins/";

/* The cubin, the PTX and the log follow. Both texts end in a NUL. */
struct entry_header {
    char checksum[DIGEST_LENGTH]; /* of all that follows */
    char magic[8];
    char recipe[DIGEST_LENGTH];
    uint32_t format, cubin_size, ptx_size, log_size;
};

struct name entry_name(const struct digest *recipe, const char *compiler)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "%s%s/%s.cubin", entry_folder, recipe->hex, compiler);
    return name;
}

char *entry_pack(const struct digest *recipe, const struct compilation *parts, size_t *size)
{
    struct entry_header header = {
        .format = ENTRY_FORMAT,
        .cubin_size = (uint32_t)parts->cubin_size,
        .ptx_size = (uint32_t)strlen(parts->ptx) + 1,
        .log_size = (uint32_t)strlen(parts->log) + 1,
    };
    memcpy(header.magic, entry_magic, sizeof header.magic);
    memcpy(header.recipe, recipe->hex, sizeof header.recipe);

    *size = sizeof header + header.cubin_size + header.ptx_size + header.log_size;
    char *entry = malloc(*size);
    if (!entry)
        return NULL;
    char *end = mempcpy(entry, &header, sizeof header);
    end = mempcpy(end, parts->cubin, header.cubin_size);
    end = mempcpy(end, parts->ptx, header.ptx_size);
    memcpy(end, parts->log, header.log_size);
    memcpy(entry, digest_of(entry + DIGEST_LENGTH, *size - DIGEST_LENGTH).hex, DIGEST_LENGTH);
    return entry;
}

const char *entry_unpack(const char *name, const char *data, size_t size, void *parts)
{
    struct entry_header header;
    if (size < sizeof header)
        return "it is cut short";
    memcpy(&header, data, sizeof header);
    struct digest checksum = digest_of(data + DIGEST_LENGTH, size - DIGEST_LENGTH);
    if (memcmp(header.checksum, checksum.hex, DIGEST_LENGTH) != 0)
        return "it fails its checksum";
    if (memcmp(header.magic, entry_magic, sizeof header.magic) != 0 ||
        header.format != ENTRY_FORMAT)
        return "it is not a cubin entry of format 1";
    if (memcmp(header.recipe, name + strlen(entry_folder), DIGEST_LENGTH) != 0)
        return "it holds another recipe than its name says";
    if (size != sizeof header + header.cubin_size + header.ptx_size + header.log_size)
        return "its parts do not add up to its size";

    char *cubin = (char *)data + sizeof header;
    char *ptx = cubin + header.cubin_size;
    char *log = ptx + header.ptx_size;
    if (header.ptx_size == 0 || log[-1] || header.log_size == 0 || data[size - 1])
        return "a text in it has no end";
    if (parts)
        *(struct compilation *)parts = (struct compilation){cubin, header.cubin_size, ptx, log};
    return NULL;
}

void entry_arch(const struct compilation *parts, char arch[ARCH_NAME_SIZE])
{
    static const char directive[] = "\n.target ";
    const char *found = strstr(parts->ptx, directive);
    const char *name = found ? found + strlen(directive) : "";
    snprintf(arch, ARCH_NAME_SIZE, "%.*s", (int)strspn(name, "sm_0123456789af"), name);
}
