/* What NVTX_INJECTION64_PATH may name: it prints each range to stderr. */
#if __has_include(<nvtx3/nvToolsExt.h>)
#include <stdio.h>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

static int push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *attributes)
{
    (void)domain;
    return fprintf(stderr, "push %s\n", attributes->message.ascii);
}

static int pop(nvtxDomainHandle_t domain)
{
    (void)domain;
    return fprintf(stderr, "pop\n");
}

int attach(NvtxGetExportTableFunc_t find_table) __asm__("InitializeInjectionNvtx2");

int attach(NvtxGetExportTableFunc_t find_table)
{
    const NvtxExportTableCallbacks *callbacks = find_table(NVTX_ETID_CALLBACKS);
    NvtxFunctionTable table = NULL;
    unsigned size = 0;
    callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, &size);
    *table[NVTX_CBID_CORE2_DomainRangePushEx] = (NvtxFunctionPointer)push;
    *table[NVTX_CBID_CORE2_DomainRangePop] = (NvtxFunctionPointer)pop;
    return 1;
}
#else
extern const int profiler_is_absent;
#endif
