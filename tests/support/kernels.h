/* Compiles kernels with the real NVRTC, and launches them on the driver double. */
#ifndef TESTS_SUPPORT_KERNELS_H
#define TESTS_SUPPORT_KERNELS_H

#include "autotune/variant.h"
#include "tests/support/device.h"

/* A fixture: the suite's cubins, and a Hopper until kernels_use_gpu. */
int kernels_open(void **state);

#define kernel_test(test) cmocka_unit_test_setup_teardown(test, kernels_open, device_close)

/* A typical card of the architecture. False if this NVRTC cannot compile for it. */
bool kernels_use_gpu(int capability);

/* Compiles on every core what kernels_exercise will need for each variant and its problem. */
void kernels_compile(const struct problem *problems, const struct variant *variants, int count);

/* Compiles and launches the variant, and checks what holds for every kernel. The PTX lasts until
 * the next call. */
const char *kernels_exercise(const struct problem *problem, const struct variant *variant,
                             const struct binary **binary);

#endif
