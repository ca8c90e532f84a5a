#include "jit/native.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "jit/compiler.h"
#include "jit/held.h"
#include "jit/names.h"
#include "jit/numbers.h"
#include "jit/store.h"

static int capability_of(const char *arch)
{
    return (int)strtol(arch + strcspn(arch, "0123456789"), NULL, 10);
}

static struct name name_of_mark(const char *arch)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "architectures/%s", arch);
    return name;
}

static bool is_known(const char *arch)
{
    static const int in_every_nvrtc[] = {75, 80, 86, 87, 89, 90};
    for (int i = 0; i < COUNT_OF(in_every_nvrtc); i++)
        if (capability_of(arch) == in_every_nvrtc[i])
            return true;
    size_t size = 0;
    char *mark = store_read(name_of_mark(arch).text, &size);
    bool marked = mark != NULL;
    free(mark);
    return marked;
}

void native_mark(const char *arch)
{
    struct name name = name_of_mark(arch);
    if (name_kind(name.text) == NAME_MARK && !is_known(arch) && !store_write(name.text, "", 0))
        held_put(name.text, "", 0);
}

bool native_is_available(const char *arch)
{
    if (is_known(arch))
        return true;
    char earlier[FAILURE_TEXT_SIZE];
    failure_save(earlier);
    bool loaded = compiler_load(NULL) == STATUS_OK;
    failure_set("%s", earlier);
    if (!loaded)
        return true;
    if (!compiler_knows(capability_of(arch)))
        return false;
    native_mark(arch);
    return true;
}
