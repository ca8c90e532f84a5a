#include "jit/tensor_map.h"

#include <string.h>
#include <xxhash.h>

enum { REMEMBERED = 64 };

/* Giving a map another address takes a quarter of the time of encoding it. */
static _Thread_local struct {
    struct map_layout layout; /* all zeros until it is used */
    unsigned char map[sizeof(CUtensorMap)];
} remembered[REMEMBERED];

status tensor_map_make(const struct map_layout *layout, const void *address, CUtensorMap *map)
{
    size_t slot = XXH3_64bits(layout, sizeof *layout) % REMEMBERED;
    if (memcmp(&remembered[slot].layout, layout, sizeof *layout) == 0) {
        memcpy(map, remembered[slot].map, sizeof *map);
        return CU(TensorMapReplaceAddress, map, (void *)address);
    }
    static const cuuint32_t every_element[MAP_RANK] = {1, 1, 1, 1};
    const cuuint32_t box[MAP_RANK] = {layout->box[0], layout->box[1], 1, 1};
    TRY(CU(TensorMapEncodeTiled, map, layout->type, (cuuint32_t)layout->rank, (void *)address,
           layout->sizes, layout->steps, box, every_element, CU_TENSOR_MAP_INTERLEAVE_NONE,
           CU_TENSOR_MAP_SWIZZLE_128B, layout->promotion, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
    remembered[slot].layout = *layout;
    memcpy(remembered[slot].map, map, sizeof *map);
    return STATUS_OK;
}
