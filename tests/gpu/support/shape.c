#include "shape.h"

struct layout shape_layout(const struct matrix_shape *shape)
{
    const struct placement *placement = &shape->placement;
    struct layout layout = {
        .copies = shape->batch > 1 && placement->batching != BATCH_SHARED ? shape->batch : 1,
        .lines = shape->by_columns ? shape->columns : shape->rows,
        .length = shape->by_columns ? shape->rows : shape->columns,
    };
    layout.ld = (layout.length > 1 ? layout.length : 1) + placement->padding;
    layout.interleaved = layout.copies > 1 && placement->batching == BATCH_INTERLEAVED;
    if (layout.interleaved) {
        layout.stride = layout.ld;
        layout.ld = layout.copies * layout.stride + placement->gap;
    } else if (layout.copies > 1) {
        layout.stride = layout.lines * layout.ld + placement->gap;
    }
    layout.span = layout.lines * layout.ld;
    if (!layout.interleaved)
        layout.span += (layout.copies - 1) * layout.stride;
    return layout;
}

struct position layout_position(const struct layout *layout, int64_t index)
{
    if (layout->interleaved) {
        int64_t rest = index % layout->ld;
        return (struct position){rest / layout->stride, index / layout->ld, rest % layout->stride};
    }
    int64_t batch = layout->stride > 0 ? index / layout->stride : 0;
    int64_t rest = index - batch * layout->stride;
    return (struct position){batch, rest / layout->ld, rest % layout->ld};
}

struct position layout_line(const struct layout *layout, int64_t number)
{
    if (layout->interleaved)
        return (struct position){number % layout->copies, number / layout->copies, 0};
    return (struct position){number / layout->lines, number % layout->lines, 0};
}
