/* Kernels that compute nothing: they stand for the rest of a program. */
#ifndef TESTS_GPU_SUPPORT_KERNELS_H
#define TESTS_GPU_SUPPORT_KERNELS_H

#include "gpu.h"

enum { KERNELS_WIDE_BYTES = 512 };

struct kernels {
    CUfunction empty;
    CUfunction wide; /* empty, with one parameter of KERNELS_WIDE_BYTES */
    CUfunction spin, await, copy_late;
};

/* In the primary context, which must be current. The first call loads them, and so may wait. */
const struct kernels *kernels_load(void);

/* Keeps the stream busy, and leaves no shared memory for other kernels on that many SMs. */
void kernels_hold(CUstream stream, int sm_count, int milliseconds);

/* Lets the next kernel start, where a GPU can do that, and only a while later copies. Addresses and
 * size are multiples of 8. */
void kernels_copy_late(CUstream stream, CUdeviceptr to, CUdeviceptr from, size_t bytes);

/* Starts one thread that spins until the host sets the flag, and returns once it runs. */
struct waiter {
    CUstream stream;
    volatile uint32_t *flags; /* the host's, then the kernel's */
};
struct waiter kernels_await_host(void);

/* Sets the flag and waits for the kernel's end. Fails the test if that had come already. */
void kernels_release_waiter(const struct waiter *waiter);

#endif
