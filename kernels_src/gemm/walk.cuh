// From a unit's number to its place, and from a part's to its steps.
#pragma once

#include "device/integers.cuh"
#include "gemm/walk.h"

inline u32 divide(u32 n, const divisor &by)
{
    return (__umulhi(n, by.magic) + n) >> by.shift;
}

// A place in the product.
struct Tile {
    int row, column, batch;
};

// In units.
inline Tile locate(const walk &walk, u32 unit)
{
    u32 batch = BATCHED ? divide(unit, walk.matrix_units) : 0;
    unit -= batch * walk.matrix_units.value;
    u32 band = divide(unit, walk.band_units);
    u32 within = unit - band * walk.band_units.value;
    divisor width = band < walk.whole_bands ? walk.width : walk.last_width;
    u32 place = divide(within, width);
    int across = int(band * walk.width.value + within - place * width.value);
    int along = int(band % 2 ? walk.along - 1 - place : place);
    return {walk.band_is_rows ? across : along, walk.band_is_rows ? along : across, int(batch)};
}

struct Steps {
    int first, count;

    Steps(const parts &parts, int part)
        : first(part * parts.steps + min(part, parts.longer)),
          count(parts.steps + (part < parts.longer))
    {
    }
};
