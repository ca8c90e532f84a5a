/* Tensor maps of up to four dimensions, with 128-byte swizzled boxes that are filled up with zeros.
 */
#ifndef JIT_TENSOR_MAP_H
#define JIT_TENSOR_MAP_H

#include "jit/driver.h"

enum { MAP_RANK = 4 };

/* All but the address. It has no padding, and so compares as bytes. */
struct map_layout {
    cuuint64_t sizes[MAP_RANK];
    cuuint64_t steps[MAP_RANK - 1]; /* in bytes */
    cuuint64_t rank;
    cuuint32_t box[2]; /* its other sides are 1 */
    CUtensorMapDataType type;
    CUtensorMapL2promotion promotion;
};

status tensor_map_make(const struct map_layout *layout, const void *address, CUtensorMap *map);

#endif
