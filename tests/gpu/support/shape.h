/* How a batch of matrices lies in memory. Everything is in elements. */
#ifndef TESTS_GPU_SUPPORT_SHAPE_H
#define TESTS_GPU_SUPPORT_SHAPE_H

#include <stdbool.h>
#include <stdint.h>

#include <jitgemm.h>

enum batching {
    BATCH_STACKED,     /* one matrix after another */
    BATCH_INTERLEAVED, /* side by side, as the heads of attention lie */
    BATCH_SHARED,      /* one matrix for all */
};

/* A line is a row or a column, whichever is contiguous. */
struct placement {
    int64_t padding; /* after each line */
    int64_t offset;  /* from an address aligned to 256 bytes */
    enum batching batching;
    int64_t gap; /* after each stacked matrix, or each round of interleaved lines */
};

struct matrix_shape {
    jit_dtype dtype;
    int64_t rows, columns;
    bool by_columns;
    struct placement placement;
    int64_t batch; /* 0 counts as 1 */
};

struct layout {
    int64_t copies, lines, length; /* distinct matrices, the lines of each, and their elements */
    int64_t ld, stride;
    int64_t span; /* of them all, with the last padding */
    bool interleaved;
};

struct layout shape_layout(const struct matrix_shape *shape);

struct position {
    int64_t batch, line, place;
};

static inline int64_t layout_index(const struct layout *layout, struct position position)
{
    return position.batch * layout->stride + position.line * layout->ld + position.place;
}

/* The inverse. Outside the matrices, some part of the position is out of range. */
struct position layout_position(const struct layout *layout, int64_t index);

/* The start of one of the copies * lines lines, in the order of their addresses. */
struct position layout_line(const struct layout *layout, int64_t number);

#endif
