/* The f32 family for every GPU from sm_80 on: kernels_src/gemm/simt.cu. */
#include "host/gemm/cost.h"
#include "host/gemm/portable.h"

static int operand_bytes(const struct gemm *g, bool is_b, int extent, int tile_k)
{
    return SIMT_OPERAND_BYTES(extent, tile_k, is_b ? gemm_b_across(g) : gemm_a_across(g));
}

const char *simt_math(const struct gemm *g, const struct target *target, struct warp_math *math)
{
    if (gemm_storage(g->dtype) != GEMM_F32 || g->dtype == GEMM_TF32)
        return "it takes only f32 and tf32x3";
    if (g->reproducible && !mma_math(g, target, math))
        return IN_ORDER_ONLY;
    *math = (struct warp_math){
        .slice_k = 1,
        .fewest_slices = 8,
        .most_slices = 16,
        .least_m = 16,
        .least_n = 32,
        .most_area = 64 * 64,
        .sum_registers = 1,
        .fragment_registers = 1.0 / 3,
        .other_registers = target->capability / 10 == 10 ? 48 : 32,
        .products_per_cycle = sm_rates_of(target).f32,
        /* Two cycles for a quad in each lane, which are 16 rows of A or 32 columns of B. */
        .read_cycles = {2.0 / 16, 2.0 / 32},
        .operand_bytes = operand_bytes,
    };
    return NULL;
}

static void enumerate(struct candidates *candidates)
{
    portable_enumerate(&gemm_simt, candidates);
}

const struct family gemm_simt = {
    .name = "simt",
    .file = "gemm/simt.cu",
    .knobs = portable_knobs,
    .knob_count = PORTABLE_KNOBS,
    .enumerate = enumerate,
    .objection = portable_objection,
    .cost = portable_cost,
    .define = portable_define,
    .prepare = portable_prepare,
    .launch = portable_launch,
    .needs_workspace = portable_needs_workspace,
    .block = portable_block,
};
