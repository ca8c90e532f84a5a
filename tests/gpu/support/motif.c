#include "motif.h"

#include <math.h>

#include "gpu.h"

struct motif motif_make_layers(int64_t layers, int64_t rows, int64_t columns)
{
    return (struct motif){layers, rows, columns,
                          host_allocate(layers * rows * columns, sizeof(double))};
}

struct motif motif_make(int64_t rows, int64_t columns)
{
    return motif_make_layers(1, rows, columns);
}

struct motif motif_transpose(const struct motif *motif)
{
    struct motif transposed = motif_make_layers(motif->layers, motif->columns, motif->rows);
    for (int64_t layer = 0; layer < motif->layers; layer++)
        for (int64_t j = 0; j < motif->columns; j++)
            for (int64_t i = 0; i < motif->rows; i++)
                *motif_at(&transposed, layer * motif->columns + j, i) =
                    *motif_at(motif, layer * motif->rows + i, j);
    return transposed;
}

struct dot motif_dot(const struct motif *a, int64_t a_row, const struct motif *b, int64_t b_row)
{
    struct dot dot = {0};
    for (int64_t column = 0; column < a->columns; column++) {
        double term = *motif_at(a, a_row, column) * *motif_at(b, b_row, column);
        dot.sum += term;
        dot.magnitude += fabs(term);
    }
    return dot;
}
