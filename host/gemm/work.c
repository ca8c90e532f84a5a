/* The least that a product must move. */
#include <math.h>

#include "host/gemm/gemm.h"

double gemm_busy_matrices(const struct gemm *g)
{
    double batch = (double)g->batch;
    return g->grouped ? batch * (1 - pow(1 - 1 / batch, (double)g->m)) : batch;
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
