/* The least that a product must move. */
#include <math.h>

#include "host/gemm/gemm.h"

double gemm_busy_matrices(const struct gemm *g)
{
    double batch = (double)g->batch;
    return g->grouped ? batch * (1 - pow(1 - 1 / batch, (double)g->m)) : batch;
}

int64_t gemm_group_tiles(const struct gemm *g, int tile)
{
    double mean = (double)g->m / (double)g->batch;
    double spread = sqrt(2 * mean);
    if (spread > tile)
        return (int64_t)((mean / tile + 0.5) * (double)g->batch);
    int64_t sure = (int64_t)(fmax(0, mean - 3 * spread) / tile);
    double tiles = (double)sure + 1 - exp(-mean);
    for (int64_t full = sure + 1; (double)(full * tile) < mean + 3 * spread; full++)
        tiles += erfc(((double)(full * tile) + 0.5 - mean) / spread) / 2;
    return max64(1, (int64_t)(tiles * (double)g->batch));
}

static double scale_bytes(const struct gemm *g, int operand)
{
    struct extent extent = gemm_extent_scales(g, operand);
    return (double)extent.rows * (double)extent.columns * sizeof(float);
}

double gemm_bytes(const struct gemm *g)
{
    int element_bytes = gemm_element_bytes(g->dtype);
    double a = (double)g->m * (double)g->k * element_bytes;
    double b = gemm_is_packed(g) ? (double)(gemm_packed_bytes(g) - PACKED_HEADER_BYTES)
                                 : (double)g->n * (double)g->k * element_bytes;
    double row_bytes =
        (double)(g->n * g->reads_c + gemm_out_columns(g)) * gemm_element_bytes(gemm_out_type(g));
    for (int i = 0; i < EPILOGUE_INPUTS; i++) {
        struct gemm_input input = gemm_input_of(g, i);
        if (input.per == PER_ELEMENT)
            row_bytes += (double)gemm_out_columns(g) * gemm_element_bytes(input.dtype);
    }
    return (a + scale_bytes(g, 0)) * (double)gemm_copies(g, GEMM_BROADCAST_A) +
           (b + scale_bytes(g, 1)) * (g->broadcast & GEMM_BROADCAST_B ? 1 : gemm_busy_matrices(g)) +
           (double)gemm_out_copies(g) * (double)g->m * row_bytes;
}
