/* The tensor-core family for every GPU from sm_80 on: kernels_src/gemm/mma.cu. */
#include "host/gemm/cost.h"
#include "host/gemm/portable.h"

static int operand_bytes(const struct gemm *g, bool is_b, int extent, int tile_k)
{
    if (is_b && gemm_is_packed(g))
        return extent / PACKED_LINES * (tile_k / PACKED_DEPTH) * gemm_packed_block_bytes(g);
    bool across = is_b ? gemm_b_across(g) : gemm_a_across(g);
    bool aligned = (is_b ? g->align_b : g->align_a) >= PIECE;
    return MMA_OPERAND_BYTES(extent, tile_k, gemm_element_bytes(g->dtype), across, aligned);
}

/* Shared memory gives 128 bytes a cycle, but one element to a lane if rows are not aligned, and
 * then some of those meet in a bank. */
static double read_cycles(int element_bytes, int64_t alignment, bool across)
{
    if (alignment >= PIECE)
        return element_bytes / 128.0;
    if (element_bytes == 1)
        return 1 / 32.0;
    int in_a_bank = !across ? 2 : element_bytes == 2 ? 1 : 3;
    return (element_bytes == 8 ? 2 : 1) * in_a_bank / 32.0;
}

/* See MMA_WIDENS_FP8 in kernels_src/device/mma.cuh. */
static void adapt_to_fp8(const struct gemm *g, const struct target *target, struct warp_math *math)
{
    enum { FIRST_WITH_FP8 = 89, FIRST_WITH_IT_AGAIN = 120 };
    bool widens = target->capability != FIRST_WITH_FP8 && target->capability < FIRST_WITH_IT_AGAIN;
    if (widens || !g->fast_sums)
        math->other_registers += 16;
    if (gemm_has_block_scales(g))
        math->other_registers += g->scales[0] == SCALE_1X128 ? 16 : 24;
    if (!widens)
        return;
    math->products_per_cycle /= 2;
    math->fragment_registers += 0.25;
    if (gemm_has_block_scales(g)) {
        math->most_area = 32 * 32;
        math->other_registers += target->capability / 10 == 10 ? 32 : 0;
    }
    for (int i = 0; i < 2; i++) {
        bool by_bits =
            target->capability < FIRST_WITH_FP8 && (i ? gemm_b_type(g) : g->dtype) == GEMM_E4M3;
        math->conversions[i] = by_bits ? 0.75 : 0.25;
    }
}

/* One load brings a lane's codes for 64 of k, so that is the least of a step for a warp. */
static void adapt_to_weights(const struct gemm *g, struct warp_math *math)
{
    math->slice_k = PACKED_DEPTH / 2 / math->fewest_slices;
    math->fragment_registers += 0.25;
    math->read_cycles[1] = (double)gemm_packed_block_bytes(g) / (PACKED_LINES * PACKED_DEPTH) / 128;
    math->conversions[1] = gemm_b_type(g) == GEMM_INT4 ? 0.3 : 0.45;
}

const char *mma_math(const struct gemm *g, const struct target *target, struct warp_math *math)
{
    enum { FASTEST_F32 = 128 };
    struct sm_rates rates = sm_rates_of(target);
    int bytes = gemm_element_bytes(g->dtype);
    bool in_f64 = g->dtype == GEMM_F32 || g->dtype == GEMM_F64;
    bool aligned = g->align_a >= PIECE && g->align_b >= PIECE;
    if (g->dtype == GEMM_F32 && rates.f64 < FASTEST_F32)
        return "this GPU's f64 tensor cores would gain nothing for f32";
    /* Elsewhere f64 is slow enough for small parts to feed it, and large ones would spill. */
    bool small_parts = g->dtype == GEMM_TF32X3 || (in_f64 && rates.f64 < FASTEST_F32);
    *math = (struct warp_math){
        .slice_k = bytes <= 2 ? 32 / bytes : 8,
        .fewest_slices = 2,
        .most_slices = 4,
        .least_m = 16,
        .least_n = 16,
        .most_area = small_parts          ? 32 * 32
                     : in_f64 || !aligned ? 64 * 32
                                          : 64 * 64,
        .sum_registers = in_f64 ? 2 : 1,
        .fragment_registers = in_f64 || g->dtype == GEMM_TF32X3 || !aligned ? 1 : 0.5,
        .other_registers = g->dtype == GEMM_TF32X3  ? 104
                           : in_f64 && !small_parts ? 32
                                                    : 48,
        .products_per_cycle =
            in_f64 ? rates.f64 : rates.mma * 2 / bytes / (g->dtype == GEMM_TF32X3 ? 3 : 1),
        .read_cycles = {read_cycles(bytes, g->align_a, gemm_a_across(g)),
                        read_cycles(bytes, g->align_b, gemm_b_across(g))},
        .conversions = {bytes == 4, bytes == 4},
        .operand_bytes = operand_bytes,
    };
    if (gemm_is_fp8(g->dtype))
        adapt_to_fp8(g, target, math);
    if (gemm_is_packed(g))
        adapt_to_weights(g, math);
    return NULL;
}

static void enumerate(struct candidates *candidates)
{
    portable_enumerate(&gemm_mma, candidates);
}

const struct family gemm_mma = {
    .name = "mma",
    .file = "gemm/mma.cu",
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
