#include "tools/peers/loading.h"

#include <dlfcn.h>
#include <library_types.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#include "jit/numbers.h"

void *loading_search(const char *stem, int major)
{
    static const char *const folders[] = {"", JITGEMM_CUDA_ROOT "/lib64/",
                                          JITGEMM_CUDA_ROOT "/lib/"};
    void *handle = NULL;
    for (int i = 0; i < COUNT_OF(folders) && !handle; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%slib%s.so.%d", folders[i], stem, major);
        handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    }
    return handle;
}

status loading_symbol(void *handle, const char *name, void *member)
{
    void *address = dlsym(handle, name);
    if (!address)
        return FAIL(STATUS_UNSUPPORTED, "%s", dlerror());
    memcpy(member, &address, sizeof address);
    return STATUS_OK;
}

status loading_path(void *handle, struct peer_library *library)
{
    struct link_map *map = NULL;
    if (dlinfo(handle, RTLD_DI_LINKMAP, &map) != 0)
        return FAIL(STATUS_UNSUPPORTED, "%s", dlerror());
    snprintf(library->path, sizeof library->path, "%s", map->l_name);
    return STATUS_OK;
}

status loading_version(void *handle, const char *stem, struct peer_library *library)
{
    char name[32];
    /* Each library has its own enum for the result. */
    unsigned (*get_property)(libraryPropertyType, int *) = NULL;
    snprintf(name, sizeof name, "%sGetProperty", stem);
    TRY(loading_symbol(handle, name, &get_property));
    int major = 0;
    int minor = 0;
    int patch = 0;
    get_property(MAJOR_VERSION, &major);
    get_property(MINOR_VERSION, &minor);
    get_property(PATCH_LEVEL, &patch);
    snprintf(library->version, sizeof library->version, "%d.%d.%d", major, minor, patch);
    return STATUS_OK;
}
