#include "far.h"

enum { STRIDE = 1 << 30, SLOT_BYTES = 1 << 24 };

static int bytes_of(const struct far *far)
{
    return element_bytes(far->product->call.dtype);
}

static CUdeviceptr far_address(const struct far *far, enum role role, int64_t batch)
{
    int64_t offset = far->product->matrices[role].shape.placement.offset + batch * STRIDE;
    return far->allocation + (size_t)role * SLOT_BYTES + offset * bytes_of(far);
}

static void *move(const struct far *far, enum role role, bool back)
{
    const struct layout *layout = &far->product->matrices[role].layout;
    size_t bytes = (size_t)(layout->lines * layout->ld * bytes_of(far));
    assert_true(bytes < SLOT_BYTES);
    for (int64_t batch = 0; batch < layout->copies; batch++) {
        CUdeviceptr near =
            (CUdeviceptr)far->product->addresses[role] + batch * layout->stride * bytes_of(far);
        CUdeviceptr away = far_address(far, role, batch);
        GPU(MemcpyDtoDAsync, back ? near : away, back ? away : near, bytes, NULL);
    }
    GPU(StreamSynchronize, NULL);
    return gpu_pointer(far_address(far, role, 0));
}

struct far far_open(struct product *product)
{
    struct far far = {product, 0, call_args(&product->call, product->addresses)};
    jit_gemm_args *args = &far.args;
    size_t size = (size_t)(args->batch - 1) * STRIDE * bytes_of(&far) + (size_t)ROLES * SLOT_BYTES;
    CUresult result = gpu.MemAlloc(&far.allocation, size);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        skip();
    assert_int_equal(result, CUDA_SUCCESS);
    args->a.data = move(&far, ROLE_A, false);
    args->b.data = move(&far, ROLE_B, false);
    args->c.data = args->d.data = move(&far, ROLE_D, false);
    args->a.stride = args->b.stride = args->c.stride = args->d.stride = STRIDE;
    if (args->residual.data) {
        args->residual.data = move(&far, ROLE_RESIDUAL, false);
        args->residual.stride = STRIDE;
    }
    return far;
}

void far_close(const struct far *far, CUstream stream)
{
    GPU(StreamSynchronize, stream);
    move(far, ROLE_D, true);
    GPU(MemFree, far->allocation);
}
