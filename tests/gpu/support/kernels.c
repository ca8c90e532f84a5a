#include "kernels.h"

#include <stdio.h>

static const char ptx[] = ".version 7.0\n"
                          ".target sm_75\n"
                          ".address_size 64\n"
                          ".visible .entry empty() { ret; }\n"
                          ".visible .entry wide(.param .align 64 .b8 unused[512]) { ret; }\n"
                          ".visible .entry spin(.param .u64 nanoseconds) {\n"
                          "    .reg .u64 now, end;\n"
                          "    .reg .pred early;\n"
                          "    ld.param.u64 end, [nanoseconds];\n"
                          "    mov.u64 now, %globaltimer;\n"
                          "    add.u64 end, end, now;\n"
                          "again:\n"
                          "    mov.u64 now, %globaltimer;\n"
                          "    setp.lt.u64 early, now, end;\n"
                          "    @early bra again;\n"
                          "    ret;\n"
                          "}\n"
                          ".visible .entry await(.param .u64 flags) {\n"
                          "    .reg .u64 at;\n"
                          "    .reg .u32 value;\n"
                          "    .reg .pred unset;\n"
                          "    ld.param.u64 at, [flags];\n"
                          "    mov.u32 value, 1;\n"
                          "    st.volatile.u32 [at+4], value;\n"
                          "    membar.sys;\n"
                          "poll:\n"
                          "    ld.volatile.u32 value, [at];\n"
                          "    setp.eq.u32 unset, value, 0;\n"
                          "    @unset bra poll;\n"
                          "    ret;\n"
                          "}\n";

/* Its target and its trigger depend on the GPU. Each of its blocks has 256 threads. */
#define COPY_LATE_PTX                                                                              \
    ".version 7.8\n"                                                                               \
    ".target sm_%d\n"                                                                              \
    ".address_size 64\n"                                                                           \
    ".visible .entry copy_late(.param .u64 to, .param .u64 from, .param .u64 bytes) {\n"           \
    "    .reg .u64 now, end, target, source, size, at, step, word;\n"                              \
    "    .reg .u32 thread, block;\n"                                                               \
    "    .reg .pred more;\n"                                                                       \
    "    %s\n"                                                                                     \
    "    mov.u64 end, %%globaltimer;\n"                                                            \
    "    add.u64 end, end, 200000;\n"                                                              \
    "wait:\n"                                                                                      \
    "    mov.u64 now, %%globaltimer;\n"                                                            \
    "    setp.lt.u64 more, now, end;\n"                                                            \
    "    @more bra wait;\n"                                                                        \
    "    mov.u32 thread, %%tid.x;\n"                                                               \
    "    mov.u32 block, %%ctaid.x;\n"                                                              \
    "    mad.lo.u32 thread, block, 256, thread;\n"                                                 \
    "    mul.wide.u32 at, thread, 8;\n"                                                            \
    "    mov.u32 block, %%nctaid.x;\n"                                                             \
    "    mul.wide.u32 step, block, 2048;\n"                                                        \
    "    ld.param.u64 size, [bytes];\n"                                                            \
    "next:\n"                                                                                      \
    "    setp.lt.u64 more, at, size;\n"                                                            \
    "    @!more ret;\n"                                                                            \
    "    ld.param.u64 source, [from];\n"                                                           \
    "    ld.param.u64 target, [to];\n"                                                             \
    "    add.u64 source, source, at;\n"                                                            \
    "    add.u64 target, target, at;\n"                                                            \
    "    ld.global.u64 word, [source];\n"                                                          \
    "    st.global.u64 [target], word;\n"                                                          \
    "    add.u64 at, at, step;\n"                                                                  \
    "    bra next;\n"                                                                              \
    "}\n"

static CUfunction load_copy_late(void)
{
    bool triggers = gpu_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) >= 9;
    char text[2 * sizeof COPY_LATE_PTX];
    snprintf(text, sizeof text, COPY_LATE_PTX, triggers ? 90 : 75,
             triggers ? "griddepcontrol.launch_dependents;" : "");
    CUmodule module = NULL;
    CUfunction function = NULL;
    GPU(ModuleLoadData, &module, text);
    GPU(ModuleGetFunction, &function, module, "copy_late");
    return function;
}

static int all_shared_bytes(void)
{
    return gpu_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
}

const struct kernels *kernels_load(void)
{
    static struct kernels kernels;
    if (!kernels.spin) {
        CUmodule module = NULL;
        GPU(ModuleLoadData, &module, ptx);
        GPU(ModuleGetFunction, &kernels.empty, module, "empty");
        GPU(ModuleGetFunction, &kernels.wide, module, "wide");
        GPU(ModuleGetFunction, &kernels.await, module, "await");
        GPU(ModuleGetFunction, &kernels.spin, module, "spin");
        kernels.copy_late = load_copy_late();
        GPU(FuncSetAttribute, kernels.spin, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
            all_shared_bytes());
    }
    return &kernels;
}

void kernels_hold(CUstream stream, int sm_count, int milliseconds)
{
    uint64_t nanoseconds = (uint64_t)milliseconds * 1000000;
    void *parameters[] = {&nanoseconds};
    GPU(LaunchKernel, kernels_load()->spin, (unsigned)sm_count, 1, 1, 1, 1, 1,
        (unsigned)all_shared_bytes(), stream, parameters, NULL);
}

void kernels_copy_late(CUstream stream, CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    enum { BLOCKS = 8, THREADS = 256 };
    void *parameters[] = {&to, &from, &bytes};
    GPU(LaunchKernel, kernels_load()->copy_late, BLOCKS, 1, 1, THREADS, 1, 1, 0, stream, parameters,
        NULL);
}

struct waiter kernels_await_host(void)
{
    void *memory = NULL;
    CUdeviceptr address = 0;
    GPU(MemHostAlloc, &memory, 2 * sizeof(uint32_t), CU_MEMHOSTALLOC_DEVICEMAP);
    GPU(MemHostGetDevicePointer, &address, memory, 0);
    struct waiter waiter = {gpu_stream(), memory};
    waiter.flags[0] = waiter.flags[1] = 0;
    void *parameters[] = {&address};
    GPU(LaunchKernel, kernels_load()->await, 1, 1, 1, 1, 1, 1, 0, waiter.stream, parameters, NULL);
    while (!waiter.flags[1] && gpu.StreamQuery(waiter.stream) == CUDA_ERROR_NOT_READY)
        continue;
    return waiter;
}

void kernels_release_waiter(const struct waiter *waiter)
{
    CUresult state = gpu.StreamQuery(waiter->stream);
    waiter->flags[0] = 1;
    GPU(StreamSynchronize, waiter->stream);
    GPU(StreamDestroy, waiter->stream);
    GPU(MemFreeHost, (void *)waiter->flags);
    assert_int_equal(state, CUDA_ERROR_NOT_READY);
}
