#include "tools/peers/cublas_library.h"

#include <string.h>

#include "jit/numbers.h"
#include "tools/peers/loading.h"

struct blas blas;

struct symbol {
    const char *name;
    void *member;
};

#define SYMBOL_ROW(name) {"cublas" #name, &blas.name},

/* The major version must be the headers', because struct layouts and enums may change with it. */
static status load(const char *stem, const struct symbol *symbols, int count,
                   struct peer_library *library)
{
    if (library->version[0])
        return STATUS_OK;
    void *handle = loading_search(stem, CUBLAS_VER_MAJOR);
    if (!handle)
        return FAIL(STATUS_UNSUPPORTED,
                    "lib%s.so.%d was not found: install cuBLAS %d, or add its folder to "
                    "LD_LIBRARY_PATH",
                    stem, CUBLAS_VER_MAJOR, CUBLAS_VER_MAJOR);
    for (int i = 0; i < count; i++)
        TRY(loading_symbol(handle, symbols[i].name, symbols[i].member));
    TRY(loading_path(handle, library));
    return loading_version(handle, stem, library);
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
    bool declined = result == CUBLAS_STATUS_NOT_SUPPORTED || result == CUBLAS_STATUS_ARCH_MISMATCH;
    return FAIL(declined ? STATUS_UNSUPPORTED : STATUS_DRIVER, "%s failed with %s", call,
                blas.LtGetStatusName(result));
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
