#include "tools/peers/cublas_library.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#include "jit/numbers.h"

struct blas blas;

struct symbol {
    const char *name;
    void *member;
};

#define SYMBOL_ROW(name) {"cublas" #name, &blas.name},

/* The major version must be the headers', because struct layouts and enums may change with it. */
static status open_library(const char *stem, void **handle)
{
    static const char *const folders[] = {"", JITGEMM_CUDA_ROOT "/lib64/",
                                          JITGEMM_CUDA_ROOT "/lib/"};
    for (int i = 0; i < COUNT_OF(folders); i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%slib%s.so.%d", folders[i], stem, CUBLAS_VER_MAJOR);
        *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        if (*handle)
            return STATUS_OK;
    }
    return FAIL(STATUS_UNSUPPORTED,
                "lib%s.so.%d was not found: install cuBLAS %d, or add its folder to "
                "LD_LIBRARY_PATH",
                stem, CUBLAS_VER_MAJOR, CUBLAS_VER_MAJOR);
}

static status find_symbol(void *handle, const struct symbol *symbol)
{
    void *address = dlsym(handle, symbol->name);
    if (!address)
        return FAIL(STATUS_UNSUPPORTED, "%s", dlerror());
    memcpy(symbol->member, &address, sizeof address);
    return STATUS_OK;
}

static status describe(void *handle, const char *stem, struct peer_library *library)
{
    struct link_map *map = NULL;
    if (dlinfo(handle, RTLD_DI_LINKMAP, &map) != 0)
        return FAIL(STATUS_UNSUPPORTED, "%s", dlerror());
    snprintf(library->path, sizeof library->path, "%s", map->l_name);

    char name[32];
    __typeof__(cublasGetProperty) *get_property = NULL;
    snprintf(name, sizeof name, "%sGetProperty", stem);
    TRY(find_symbol(handle, &(struct symbol){name, &get_property}));
    int major = 0;
    int minor = 0;
    int patch = 0;
    get_property(MAJOR_VERSION, &major);
    get_property(MINOR_VERSION, &minor);
    get_property(PATCH_LEVEL, &patch);
    snprintf(library->version, sizeof library->version, "%d.%d.%d", major, minor, patch);
    return STATUS_OK;
}

static status load(const char *stem, const struct symbol *symbols, int count,
                   struct peer_library *library)
{
    if (library->version[0])
        return STATUS_OK;
    void *handle = NULL;
    TRY(open_library(stem, &handle));
    for (int i = 0; i < count; i++)
        TRY(find_symbol(handle, &symbols[i]));
    return describe(handle, stem, library);
}

status cublaslt_load(const struct peer_library **library)
{
    static const struct symbol symbols[] = {CUBLASLT_SYMBOLS(SYMBOL_ROW)};
    static struct peer_library loaded;
    *library = &loaded;
    return load("cublasLt", symbols, COUNT_OF(symbols), &loaded);
}

status cublas_load(const struct peer_library **library)
{
    static const struct symbol symbols[] = {CUBLAS_SYMBOLS(SYMBOL_ROW)};
    static struct peer_library loaded;
    /* cuBLAS asks the loader for cuBLASLt by name, and not every release looks beside itself. */
    TRY(cublaslt_load(library));
    *library = &loaded;
    return load("cublas", symbols, COUNT_OF(symbols), &loaded);
}

status blas_check(cublasStatus_t result, const char *call)
{
    if (result == CUBLAS_STATUS_SUCCESS)
        return STATUS_OK;
    return FAIL(result == CUBLAS_STATUS_NOT_SUPPORTED ? STATUS_UNSUPPORTED : STATUS_DRIVER,
                "%s failed with %s", call, blas.LtGetStatusName(result));
}

status blas_memory_allocate(CUstream stream, struct blas_memory *memory)
{
    CUdeviceptr address = 0;
    TRY(CU(MemAlloc, &address, BLAS_WORKSPACE_BYTES + sizeof(double)));
    memcpy(&memory->workspace, &address, sizeof memory->workspace);
    memory->zero = (const char *)memory->workspace + BLAS_WORKSPACE_BYTES;
    return CU(MemsetD8Async, (CUdeviceptr)memory->zero, 0, sizeof(double), stream);
}

void blas_memory_free(const struct blas_memory *memory)
{
    if (memory->workspace)
        cu.MemFree((CUdeviceptr)memory->workspace);
}
