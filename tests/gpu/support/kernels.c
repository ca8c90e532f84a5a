#include "kernels.h"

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
                          "}\n";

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
        GPU(ModuleGetFunction, &kernels.spin, module, "spin");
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
