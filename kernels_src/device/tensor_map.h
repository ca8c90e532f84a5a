/* The driver's CUtensorMap, for code that includes no CUDA header. The host and the kernels both
 * read this file. */
#ifndef KERNELS_DEVICE_TENSOR_MAP_H
#define KERNELS_DEVICE_TENSOR_MAP_H

struct __attribute__((aligned(128))) tensor_map {
    unsigned long long opaque[16];
};

#endif
