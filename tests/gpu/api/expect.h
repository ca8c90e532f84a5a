/* What most tests of the API begin with, and ask of a call. */
#ifndef TESTS_GPU_API_EXPECT_H
#define TESTS_GPU_API_EXPECT_H

#include "support/product.h"
#include "support/settings.h"

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

static inline void require_untuned(void)
{
    gpu_require();
    settings_use_shared_cache("estimate");
}

static inline void assert_accepted(jit_status status)
{
    if (status != JIT_OK)
        fail_msg("status %d: %s, in %s", (int)status, jit_last_error(), gpu_watched());
}

static inline jit_gemm_args args_of(const struct product *product)
{
    return call_args(&product->call, product->addresses);
}

static inline size_t workspace_of(const struct product *product, CUstream stream)
{
    jit_gemm_args args = args_of(product);
    size_t bytes = SIZE_MAX;
    assert_accepted(jit_gemm_ex_workspace(&args, stream, &bytes));
    return bytes;
}

#endif
