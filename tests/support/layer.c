#include "tests/support/layer.h"

#include "tests/support/device.h"

struct gemm_call call_layer(int64_t m, int64_t n, int64_t k)
{
    struct gemm_operands operands = {
        .a = device_allocate((size_t)(2 * m * k)),
        .b = device_allocate((size_t)(2 * n * k)),
        .c = device_allocate((size_t)(2 * m * n)),
        .lda = k,
        .ldb = k,
        .ldc = n,
        .alpha = 1,
    };
    return (struct gemm_call){JIT_ROW_MAJOR, JIT_NO_TRANS, JIT_TRANS, m, n, k, JIT_BF16, operands};
}
