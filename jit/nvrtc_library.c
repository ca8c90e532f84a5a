#include "jit/nvrtc_library.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "jit/driver.h"
#include "jit/numbers.h"

enum { OLDEST_MAJOR = 12, NEWEST_MAJOR = 13, OPEN_FLAGS = RTLD_NOW | RTLD_LOCAL };

bool nvrtc_suits_driver(int major)
{
    return driver_version() == 0 || major <= driver_version() / 1000;
}

/* The toolkit that we were built against comes first, and the loader's own path last. */
static void *search(int major)
{
    const char *roots[] = {JITGEMM_CUDA_ROOT, secure_getenv("CUDA_HOME"), "/usr/local/cuda"};
    const char *folders[] = {"lib64", "lib"};
    char path[PATH_MAX];
    for (int root = 0; root < COUNT_OF(roots); root++) {
        for (int folder = 0; roots[root] && roots[root][0] && folder < COUNT_OF(folders);
             folder++) {
            snprintf(path, sizeof path, "%s/%s/libnvrtc.so.%d", roots[root], folders[folder],
                     major);
            void *library = dlopen(path, OPEN_FLAGS);
            if (library)
                return library;
        }
    }
    snprintf(path, sizeof path, "libnvrtc.so.%d", major);
    return dlopen(path, OPEN_FLAGS);
}

static status find_library(void **library)
{
    const char *named = secure_getenv("JITGEMM_NVRTC");
    if (named && named[0]) {
        *library = dlopen(named, OPEN_FLAGS);
        return *library ? STATUS_OK
                        : FAIL(STATUS_NO_COMPILER, "cannot open JITGEMM_NVRTC: %s", dlerror());
    }
    int newest = nvrtc_suits_driver(NEWEST_MAJOR) ? NEWEST_MAJOR : OLDEST_MAJOR;
    for (int major = newest; major >= OLDEST_MAJOR; major--) {
        *library = search(major);
        if (*library)
            return STATUS_OK;
    }
    return FAIL(STATUS_NO_COMPILER,
                "libnvrtc.so.%d was not found%s: install that CUDA toolkit or NVIDIA's wheel "
                "nvidia-cuda-nvrtc%s, and set JITGEMM_NVRTC to the library's path",
                newest, newest == NEWEST_MAJOR ? "" : ", and the driver runs nothing newer",
                newest == NEWEST_MAJOR ? "" : "-cu12");
}

static status find_symbols(void *library, const char *path, struct nvrtc *nvrtc)
{
#define SYMBOL_ROW(name) {"nvrtc" #name, &nvrtc->name},
    const struct {
        const char *name;
        void *member;
    } symbols[] = {NVRTC_SYMBOLS(SYMBOL_ROW)};
    for (int i = 0; i < COUNT_OF(symbols); i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address)
            return FAIL(STATUS_NO_COMPILER, "%s is not NVRTC: it lacks %s", path, symbols[i].name);
        memcpy(symbols[i].member, &address, sizeof address);
    }
    return STATUS_OK;
}

/* NVRTC asks the loader for its builtins by name and does not look beside itself, so they are
 * opened first. */
static status open_builtins(const struct nvrtc *nvrtc, const char *path)
{
    char name[64];
    char beside[PATH_MAX + sizeof name];
    const char *slash = strrchr(path, '/');
    snprintf(name, sizeof name, "libnvrtc-builtins.so.%d.%d", nvrtc->major, nvrtc->minor);
    snprintf(beside, sizeof beside, "%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, name);
    if (dlopen(beside, OPEN_FLAGS) || dlopen(name, OPEN_FLAGS))
        return STATUS_OK;
    return FAIL(STATUS_NO_COMPILER, "NVRTC needs %s, which is missing", beside);
}

status nvrtc_open(struct nvrtc *nvrtc, char path[PATH_MAX])
{
    void *library = NULL;
    struct link_map *map = NULL;
    TRY(find_library(&library));
    if (dlinfo(library, RTLD_DI_LINKMAP, &map) != 0)
        return FAIL(STATUS_NO_COMPILER, "cannot tell where NVRTC is: %s", dlerror());
    snprintf(path, PATH_MAX, "%s", map->l_name);
    TRY(find_symbols(library, path, nvrtc));

    nvrtc->Version(&nvrtc->major, &nvrtc->minor);
    if (nvrtc->major < OLDEST_MAJOR)
        return FAIL(STATUS_NO_COMPILER, "%s is NVRTC %d.%d, but jitgemm needs %d.0 or later", path,
                    nvrtc->major, nvrtc->minor, OLDEST_MAJOR);
    if (!nvrtc_suits_driver(nvrtc->major))
        return FAIL(STATUS_NO_COMPILER, "%s is NVRTC %d.%d, but the driver runs only CUDA %d.%d",
                    path, nvrtc->major, nvrtc->minor, driver_version() / 1000,
                    driver_version() % 1000 / 10);
    return open_builtins(nvrtc, path);
}
