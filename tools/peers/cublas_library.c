#include "tools/peers/cublas_library.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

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

status blas_workspace_allocate(void **workspace)
{
    CUdeviceptr address = 0;
    TRY(CU(MemAlloc, &address, BLAS_WORKSPACE_BYTES));
    memcpy(workspace, &address, sizeof *workspace);
    return STATUS_OK;
}

void blas_workspace_free(void *workspace)
{
    if (workspace)
        cu.MemFree((CUdeviceptr)workspace);
}

/* Read as column-major, a row-major matrix is its own transpose. */
static struct blas_input input_of(const void *data, struct extent extent, int64_t ld,
                                  bool transpose)
{
    return (struct blas_input){
        .data = data,
        .transpose = transpose ? CUBLAS_OP_T : CUBLAS_OP_N,
        .rows = extent.columns,
        .columns = extent.rows,
        .ld = max64(ld, 1),
    };
}

static union blas_scalar scalar_of(double value, int64_t dtype)
{
    return dtype == GEMM_F64 ? (union blas_scalar){.f64 = value}
                             : (union blas_scalar){.f32 = (float)value};
}

/* So cuBLAS computes C' = op(B)' op(A)': the operands change places, each with its own flag. */
struct blas_gemm blas_gemm_of(const struct problem *problem, const struct gemm_operands *operands)
{
    static const struct {
        cudaDataType type;
        cublasComputeType_t compute;
    } types[] = {
        [GEMM_F32] = {CUDA_R_32F, CUBLAS_COMPUTE_32F},
        [GEMM_TF32] = {CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32},
        [GEMM_F16] = {CUDA_R_16F, CUBLAS_COMPUTE_32F},
        [GEMM_BF16] = {CUDA_R_16BF, CUBLAS_COMPUTE_32F},
        [GEMM_F64] = {CUDA_R_64F, CUBLAS_COMPUTE_64F},
    };
    struct gemm gemm = gemm_of(problem);
    return (struct blas_gemm){
        .m = gemm.n,
        .n = gemm.m,
        .k = gemm.k,
        .a = input_of(operands->b, gemm_extent_b(&gemm), operands->ldb, gemm.trans & GEMM_TRANS_B),
        .b = input_of(operands->a, gemm_extent_a(&gemm), operands->lda, gemm.trans & GEMM_TRANS_A),
        .c = operands->c,
        .ldc = operands->ldc,
        .alpha = scalar_of(operands->alpha, gemm.dtype),
        .beta = scalar_of(operands->beta, gemm.dtype),
        .type = types[gemm.dtype].type,
        .scalar_type = gemm.dtype == GEMM_F64 ? CUDA_R_64F : CUDA_R_32F,
        .compute = types[gemm.dtype].compute,
    };
}
