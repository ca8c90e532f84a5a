/* Reads from NVRTC's PTX what the driver would compile into a kernel's description. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/fake_cuda/internal.h"

/* Just past the first `word` that starts before `end`; NULL if there is none. */
static const char *after(const char *text, const char *end, const char *word)
{
    const char *found = memmem(text, (size_t)(end - text), word, strlen(word));
    return found ? found + strlen(word) : NULL;
}

/* Of ".align 8 .b8 name[96]" or ".u32 name", up to the end of the line. */
static unsigned declared_bytes(const char *declaration)
{
    const char *end = strchrnul(declaration, '\n');
    const char *count = after(declaration, end, "[");
    const char *type = memrchr(declaration, '.', (size_t)(end - declaration));
    return (unsigned)((count ? strtol(count, NULL, 10) : 1) * strtol(type + 2, NULL, 10) / 8);
}

int ptx_capability(const char *image, bool *specific)
{
    if (strncmp(image, "//", 2) != 0)
        return 0;
    const char *digits = after(image, strchr(image, '\0'), "\n.target sm_");
    if (!digits)
        return 0;
    char *suffix = NULL;
    int capability = (int)strtol(digits, &suffix, 10);
    *specific = *suffix == 'a';
    return capability;
}

bool ptx_kernel(const char *image, int index, struct kernel_facts *facts)
{
    const char *end = strchr(image, '\0');
    const char *at = image;
    for (int i = 0; at && i <= index; i++)
        at = after(at, end, ".entry ");
    if (!at)
        return false;
    *facts = (struct kernel_facts){0};
    snprintf(facts->name, sizeof facts->name, "%.*s", (int)strcspn(at, "("), at);

    const char *body = after(at, end, "\n{");
    const char *parameter = after(at, body, ".param ");
    const char *bound = after(at, body, ".maxntid ");
    facts->argument_size = parameter ? declared_bytes(parameter) : 0;
    facts->most_threads = bound ? (unsigned)strtol(bound, NULL, 10) : 0;
    const char *next = after(body, end, ".entry ");
    while ((body = after(body, next ? next : end, "\t.shared ")))
        facts->static_shared_bytes += declared_bytes(body);
    return true;
}
