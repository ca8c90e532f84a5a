/* Tensor maps of three dimensions, with 128-byte swizzled boxes that are filled up with zeros. */
#ifndef JIT_TENSOR_MAP_H
#define JIT_TENSOR_MAP_H

#include "jit/driver.h"

/* All but the address. It has no padding, and so compares as bytes. */
struct map_layout {
    cuuint64_t sizes[3];
    cuuint64_t steps[2]; /* in bytes */
    cuuint32_t box[2];
    CUtensorMapDataType type;
    CUtensorMapL2promotion promotion;
};

status tensor_map_make(const struct map_layout *layout, const void *address, CUtensorMap *map);

#endif
