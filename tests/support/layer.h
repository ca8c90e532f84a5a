/* A ready-made call for tests on the driver double. */
#ifndef TESTS_SUPPORT_LAYER_H
#define TESTS_SUPPORT_LAYER_H

#include "host/gemm/gemm.h"

/* A linear layer in bf16, with operands from device_allocate. */
struct gemm_call call_layer(int64_t m, int64_t n, int64_t k);

#endif
