#include "host/kernel/header.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "jit/numbers.h"
#include "jit/recipe.h"

/* NULL unless that is a file. */
static char *find_in(const char *folder, size_t folder_length, const char *spelt)
{
    char *path = NULL;
    struct stat about;
    if (asprintf(&path, "%.*s/%s", spelt[0] == '/' ? 0 : (int)folder_length, folder, spelt) < 0)
        return NULL;
    char *found = stat(path, &about) == 0 && S_ISREG(about.st_mode) ? realpath(path, NULL) : NULL;
    free(path);
    return found;
}

static char *resolve(const char *includer, const char *spelt, bool quoted)
{
    /* cuda.h is for the host and needs the C library, but many kernel files include it by habit. */
    static const char *const standard[] = {
        "assert.h", "cassert",  "float.h",  "cfloat",   "limits.h",  "climits", "math.h",
        "cmath",    "stddef.h", "cstddef",  "stdint.h", "cstdint",   "stdio.h", "cstdio",
        "stdlib.h", "cstdlib",  "string.h", "cstring",  "stdbool.h", "cuda.h"};
    char *found = NULL;
    if (includer[0] == '/') {
        if (quoted || spelt[0] == '/')
            found = find_in(includer, (size_t)(strrchr(includer, '/') - includer), spelt);
        for (const char *list = secure_getenv("JITGEMM_INCLUDE"); !found && list && *list;) {
            size_t length = strcspn(list, ":");
            found = length > 0 ? find_in(list, length, spelt) : NULL;
            list += length + (list[length] == ':');
        }
    }
    for (int i = 0; !found && i < COUNT_OF(standard); i++)
        if (strcmp(spelt, standard[i]) == 0)
            spelt = "kernel/standard.cuh";
    return found || !source_find(spelt) ? found : strdup(spelt);
}

status header_find(struct cursor *cursor, bool *is_named, char **name)
{
    bool quoted = cursor_accept(cursor, "\"");
    *is_named = quoted || cursor_accept(cursor, "<");
    *name = NULL;
    if (!*is_named)
        return STATUS_OK;
    size_t length = strcspn(cursor->at, quoted ? "\"" : ">");
    char *spelt = strndup(cursor->at, length);
    if (!spelt)
        return FAIL_MEMORY();
    *name = resolve(cursor->position.file, spelt, quoted);
    cursor->at += length + (cursor->at[length] != '\0');
    free(spelt);
    return STATUS_OK;
}
