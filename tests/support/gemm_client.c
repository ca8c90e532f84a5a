/* One jit_gemm in a process of its own: gemm_client M N K. Prints what the call had to do. */
#include <stdio.h>
#include <stdlib.h>

#include "jit/compiler.h"
#include "jit/counters.h"
#include "jitgemm.h"

/* With no driver, an address that the failing call will not follow. */
static void *allocate(int64_t elements)
{
    CUcontext context = NULL;
    CUdeviceptr address = 4096;
    if (driver_load() == STATUS_OK && CU(DevicePrimaryCtxRetain, &context, 0) == STATUS_OK) {
        cu.CtxPushCurrent(context);
        cu.MemAlloc(&address, (size_t)elements * 2);
        cu.CtxPopCurrent(&context);
    }
    return (void *)address;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return EXIT_FAILURE;
    int64_t m = strtoll(argv[1], NULL, 10);
    int64_t n = strtoll(argv[2], NULL, 10);
    int64_t k = strtoll(argv[3], NULL, 10);
    jit_status result =
        jit_gemm(JIT_ROW_MAJOR, JIT_NO_TRANS, JIT_TRANS, m, n, k, 1, allocate(m * k), k,
                 allocate(n * k), k, 0, allocate(m * n), n, JIT_BF16, NULL);
    if (result != JIT_OK)
        fprintf(stderr, "%s\n", jit_last_error());
    printf("compiled=%ld tuned=%ld nvrtc=%d\n", counter_read(COUNTER_COMPILED),
           counter_read(COUNTER_TUNED), compiler_is_loaded());
    return (int)result;
}
