#include "tools/peers/cublas_groups.h"

#include <stdlib.h>

#include "host/gemm/trial_sets.h"
#include "tools/peers/cublas_library.h"

enum { TRANS_A, TRANS_B, SIZE_M, SIZE_N, SIZE_K, LD_A, LD_B, LD_D, MEMBERS, NUMBER_ARRAYS };
enum { POINTERS_A, POINTERS_B, POINTERS_D, POINTER_ARRAYS };

static status list_busy(const struct gemm *g, struct blas_groups *groups)
{
    groups->busy = calloc((size_t)min64(g->batch, g->m), sizeof *groups->busy);
    int32_t *rows = calloc((size_t)g->batch, sizeof *rows);
    if (!groups->busy || !rows) {
        free(rows);
        return FAIL_MEMORY();
    }
    set_route(g, rows);
    int64_t first = 0;
    for (int64_t i = 0; i < g->batch; first += rows[i++])
        if (rows[i] > 0)
            groups->busy[groups->count++] = (struct blas_group){i, first, rows[i]};
    free(rows);
    return STATUS_OK;
}

static size_t scalar_bytes(const struct blas_gemm *call)
{
    return call->scalar_type == CUDA_R_64F ? sizeof(double) : sizeof(float);
}

static status list_numbers(const struct blas_gemm *call, struct blas_groups *groups)
{
    size_t count = (size_t)groups->count;
    size_t bytes = scalar_bytes(call);
    groups->numbers = calloc(NUMBER_ARRAYS * count, sizeof *groups->numbers);
    groups->scalars = calloc(2 * count, bytes);
    if (!groups->numbers || !groups->scalars)
        return FAIL_MEMORY();
    for (size_t i = 0; i < count; i++) {
        const int64_t numbers[NUMBER_ARRAYS] = {
            [TRANS_A] = call->a.transpose,
            [TRANS_B] = call->b.transpose,
            [SIZE_M] = call->m,
            [SIZE_N] = groups->busy[i].rows,
            [SIZE_K] = call->k,
            [LD_A] = call->a.ld,
            [LD_B] = call->b.ld,
            [LD_D] = call->d.ld,
            [MEMBERS] = 1,
        };
        for (size_t array = 0; array < NUMBER_ARRAYS; array++)
            groups->numbers[array * count + i] = (int)numbers[array];
        memcpy(groups->scalars + i * bytes, &call->alpha.value, bytes);
        memcpy(groups->scalars + (count + i) * bytes, &call->beta.value, bytes);
    }
    return STATUS_OK;
}

static status upload_pointers(struct blas_groups *groups, const void *device_zero,
                              CUdeviceptr *host, size_t bytes)
{
    const struct trial *trial = groups->trial;
    int64_t count = groups->count;
    for (int set = 0; set < trial->set_count; set++) {
        struct blas_gemm whole;
        TRY(blas_gemm_of(&trial->problem, trial_operands(trial, set), device_zero, &whole));
        CUdeviceptr *arrays = host + count * POINTER_ARRAYS * set;
        for (int i = 0; i < count; i++) {
            struct blas_gemm call = blas_gemm_of_group(&whole, groups->busy[i]);
            arrays[POINTERS_A * count + i] = (CUdeviceptr)call.a.data;
            arrays[POINTERS_B * count + i] = (CUdeviceptr)call.b.data;
            arrays[POINTERS_D * count + i] = (CUdeviceptr)call.d.data;
        }
    }
    TRY(CU(MemAlloc, &groups->pointers, bytes));
    TRY(CU(MemcpyHtoDAsync, groups->pointers, host, bytes, trial->stream));
    return CU(StreamSynchronize, trial->stream);
}

status blas_groups_prepare(const struct trial *trial, const void *device_zero,
                           struct blas_groups *groups)
{
    struct gemm g = gemm_of(&trial->problem);
    struct blas_gemm call;
    groups->trial = trial;
    TRY(blas_gemm_of(&trial->problem, trial_operands(trial, 0), device_zero, &call));
    TRY(list_busy(&g, groups));
    TRY(list_numbers(&call, groups));
    size_t bytes = sizeof(CUdeviceptr) * POINTER_ARRAYS * groups->count * trial->set_count;
    CUdeviceptr *host = malloc(bytes);
    if (!host)
        return FAIL_MEMORY();
    status outcome = upload_pointers(groups, device_zero, host, bytes);
    free(host);
    return outcome;
}

void blas_groups_free(const struct blas_groups *groups)
{
    free(groups->busy);
    free(groups->numbers);
    free(groups->scalars);
    if (groups->pointers)
        cu.MemFree(groups->pointers);
}

status blas_groups_multiply(const struct blas_groups *groups, cublasHandle_t handle,
                            const struct blas_gemm *whole, const void *operands)
{
    if (whole->alpha.device)
        return FAIL(STATUS_UNSUPPORTED, "its grouped call takes no scalars from the device");
    int64_t count = groups->count;
    const int *numbers = groups->numbers;
    void *const *pointers = (void *const *)groups->pointers +
                            blas_set_index(groups->trial, operands) * POINTER_ARRAYS * count;
    return BLAS(
        GemmGroupedBatchedEx, handle, (const cublasOperation_t *)&numbers[TRANS_A * count],
        (const cublasOperation_t *)&numbers[TRANS_B * count], &numbers[SIZE_M * count],
        &numbers[SIZE_N * count], &numbers[SIZE_K * count], groups->scalars,
        (const void *const *)&pointers[POINTERS_A * count], whole->a.type, &numbers[LD_A * count],
        (const void *const *)&pointers[POINTERS_B * count], whole->b.type, &numbers[LD_B * count],
        groups->scalars + count * scalar_bytes(whole), &pointers[POINTERS_D * count], whole->d.type,
        &numbers[LD_D * count], groups->count, &numbers[MEMBERS * count], whole->compute);
}
