#include "host/gemm/walk.h"

#include "jit/numbers.h"

/* Granlund and Montgomery's method. */
struct divisor divisor_of(int64_t value)
{
    unsigned shift = 0;
    while (INT64_C(1) << shift < value)
        shift++;
    int64_t magic = (((INT64_C(1) << shift) - value) << 32) / value + 1;
    return (struct divisor){(unsigned)value, (unsigned)magic, shift};
}

struct walk walk_of(int64_t rows, int64_t columns, bool band_is_rows, int64_t width)
{
    int64_t across = band_is_rows ? rows : columns;
    int64_t along = band_is_rows ? columns : rows;
    width = min64(max64(1, width), across);
    return (struct walk){
        .band_is_rows = band_is_rows,
        .along = (int)along,
        .whole_bands = (int)(across / width),
        .band_units = divisor_of(width * along),
        .width = divisor_of(width),
        .last_width = divisor_of(max64(1, across % width)),
        .matrix_units = divisor_of(rows * columns),
    };
}
