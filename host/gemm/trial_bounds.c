#include "host/gemm/trial_bounds.h"

#include <math.h>

/* Half a unit in the last place. */
static const double roundings[] = {[GEMM_F32] = 0x1p-24,
                                   [GEMM_F16] = 0x1p-11,
                                   [GEMM_BF16] = 0x1p-8,
                                   [GEMM_F64] = 0x1p-53,
                                   [GEMM_I32] = 0};

/* FP8 tensor cores cut each product to this share of the largest term, their sum so far included.
 */
static const double FP8_LAST_PLACE = 0x1p-13;

static bool is_exact(const struct gemm *g)
{
    return gemm_out_type(g) == GEMM_I32;
}

void bounds_choose_scalars(const struct gemm *g, double *alpha, double *beta)
{
    if (is_exact(g)) {
        *alpha = 1;
        *beta = (double)g->reads_c;
        return;
    }
    /* With a beta below 1, C stays finite however often it is updated. */
    *alpha = g->reads_c || g->device_scalars ? 0.75 : 1;
    *beta = g->reads_c ? 0.5 : 0;
    /* Other types' products are near 1 already. */
    const double typical_i8_product = 0x1p12;
    if (g->dtype == GEMM_I8)
        *alpha /= typical_i8_product;
    /* Sums near 1 meet an activation's bend, do not drown the other inputs, and can be multiplied
     * within f16's range. */
    if (g->k > 0 && (g->activation || g->gated || g->inputs[INPUT_BIAS] ||
                     g->inputs[INPUT_RESIDUAL] || g->epilogue))
        *alpha = ldexp(*alpha, -ilogb((double)g->k) / 2);
}

static double rounding_of_sums(const struct gemm *g)
{
    return roundings[g->dtype == GEMM_F64 ? GEMM_F64 : GEMM_F32];
}

static double rounding_of_products(const struct gemm *g)
{
    return g->dtype == GEMM_TF32 ? 0x1p-9 : g->dtype == GEMM_TF32X3 ? 0x1p-20 : 0;
}

/* How many products may be added before their sum leaves the FP8 tensor cores. */
static double fp8_run(const struct gemm *g)
{
    if (!gemm_is_fp8(g->dtype))
        return 0;
    return g->fast_sums ? (double)g->k : fmin((double)g->k, SCALE_BLOCK);
}

/* A run's cuts have random signs, and each is a share of a sum that grows as the root of the run.
 * So together they are a share of (|A| |B|) that does not depend on its length. Several runs'
 * errors partly cancel. */
static double fp8_cuts(const struct gemm *g)
{
    const double last_places = 64;
    double run = fp8_run(g);
    return run == 0 ? 0 : fmin(run + 2, last_places) * FP8_LAST_PLACE * sqrt(run / (double)g->k);
}

struct trial_bounds bounds_of_elements(const struct gemm *g)
{
    if (is_exact(g))
        return (struct trial_bounds){0};
    double sums = rounding_of_sums(g);
    return (struct trial_bounds){
        .summation = rounding_of_products(g) + fp8_cuts(g) + (16 + sqrt((double)g->k)) * sums,
        .activation = 16 * sums,
        .operation = 2 * sums,
        .rounding = roundings[gemm_out_type(g)],
        .underflow = gemm_out_type(g) == GEMM_F16 ? 0x1p-25 : 0,
    };
}

double bounds_of_norm(const struct gemm *g)
{
    if (is_exact(g))
        return 0;
    /* A few sums may all cancel, and an activation may leave little of many. Then their norm says
     * nothing. */
    enum { ENOUGH_FOR_A_NORM = 64 };
    int64_t products_in_batch =
        g->grouped || g->broadcast == (GEMM_BROADCAST_A | GEMM_BROADCAST_B) ? 1 : g->batch;
    if (products_in_batch * g->m * g->n < ENOUGH_FOR_A_NORM || g->activation || g->gated)
        return INFINITY;
    /* Tensor cores truncate, so on random data their error grows as k times the sums, which is
     * sqrt(k) times (|A| |B|). Split precision moves its sums out of them before that shows. */
    double k = (double)g->k;
    double truncations = g->dtype == GEMM_TF32X3 ? 0 : k / 8;
    return roundings[gemm_out_type(g)] + rounding_of_products(g) +
           2 * sqrt(fp8_run(g)) * FP8_LAST_PLACE +
           (16 + 2 * sqrt(k) + truncations) * rounding_of_sums(g);
}
