/* Reads from a cubin what the driver checks a launch against. `cuobjdump -elf` shows the same. */
#include <elf.h>
#include <stdio.h>
#include <string.h>

#include "tests/support/fake_cuda/internal.h"

/* A record of .nv.info.<kernel>. Only a sized one has a payload, of `value` bytes. */
struct info_record {
    unsigned char format, attribute;
    uint16_t value;
};

struct parameter_info {
    uint32_t index;
    uint16_t ordinal, offset;
    uint32_t flags : 18, size : 14;
};

enum { FORMAT_SIZED = 4, INFO_MAX_THREADS = 0x05, INFO_PARAMETER = 0x17 };
enum { ABI_WITH_SHIFTED_FLAGS = 8, RESERVED_SHARED_BYTES = 1024 };

static Elf64_Ehdr header_of(const void *image)
{
    Elf64_Ehdr header;
    memcpy(&header, image, sizeof header);
    return header;
}

static Elf64_Shdr section_at(const char *image, int index)
{
    Elf64_Shdr section;
    memcpy(&section, image + header_of(image).e_shoff + index * sizeof section, sizeof section);
    return section;
}

static const char *section_name(const char *image, int index)
{
    return image + section_at(image, header_of(image).e_shstrndx).sh_offset +
           section_at(image, index).sh_name;
}

/* The section named prefix + kernel, or an empty one. */
static Elf64_Shdr kernel_section(const char *image, const char *prefix, const char *kernel)
{
    for (int i = 0; i < header_of(image).e_shnum; i++) {
        const char *name = section_name(image, i);
        if (strncmp(name, prefix, strlen(prefix)) == 0 &&
            strcmp(name + strlen(prefix), kernel) == 0)
            return section_at(image, i);
    }
    return (Elf64_Shdr){0};
}

int cubin_capability(const void *image)
{
    if (memcmp(image, ELFMAG, SELFMAG) != 0 || header_of(image).e_machine != EM_CUDA)
        return 0;
    Elf64_Ehdr header = header_of(image);
    int shift = header.e_ident[EI_ABIVERSION] >= ABI_WITH_SHIFTED_FLAGS ? 8 : 0;
    return (int)(header.e_flags >> shift & 0xff);
}

static void read_facts(const char *image, struct kernel_facts *facts)
{
    Elf64_Shdr info = kernel_section(image, ".nv.info.", facts->name);
    for (size_t at = info.sh_offset; at < info.sh_offset + info.sh_size;) {
        struct info_record record;
        memcpy(&record, image + at, sizeof record);
        at += sizeof record;
        if (record.attribute == INFO_PARAMETER) {
            struct parameter_info parameter;
            memcpy(&parameter, image + at, sizeof parameter);
            facts->argument_size = parameter.size;
        }
        if (record.attribute == INFO_MAX_THREADS)
            memcpy(&facts->most_threads, image + at, sizeof facts->most_threads);
        at += record.format == FORMAT_SIZED ? record.value : 0;
    }

    /* From Hopper on, the section also holds what the system reserves in every block. */
    int64_t shared = (int64_t)kernel_section(image, ".nv.shared.", facts->name).sh_size;
    int64_t reserved = cubin_capability(image) >= 90 ? RESERVED_SHARED_BYTES : 0;
    facts->static_shared_bytes = (unsigned)max64(0, shared - reserved);
}

bool cubin_kernel(const void *image, int index, struct kernel_facts *facts)
{
    static const char prefix[] = ".text.";
    for (int i = 0; i < header_of(image).e_shnum; i++) {
        const char *name = section_name(image, i);
        if (strncmp(name, prefix, strlen(prefix)) == 0 && index-- == 0) {
            *facts = (struct kernel_facts){0};
            snprintf(facts->name, sizeof facts->name, "%s", name + strlen(prefix));
            read_facts(image, facts);
            return true;
        }
    }
    return false;
}
