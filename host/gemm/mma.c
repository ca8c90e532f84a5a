/* The tensor-core family for every GPU from sm_80 on: kernels_src/gemm/mma.cu. */
#include "host/gemm/cost.h"
#include "host/gemm/portable.h"

static int operand_bytes(const struct gemm *g, int extent, int tile_k, bool across, bool aligned)
{
    return MMA_OPERAND_BYTES(extent, tile_k, gemm_element_bytes(g->dtype), across, aligned);
}

/* Shared memory gives 128 bytes a cycle, but one element to a lane if rows are not aligned, and
 * then some of those meet in a bank. */
static double read_cycles(int element_bytes, int64_t alignment, bool across)
{
    if (alignment >= PIECE)
        return element_bytes / 128.0;
    int in_a_bank = !across ? 2 : element_bytes == 2 ? 1 : 3;
    return (element_bytes == 8 ? 2 : 1) * in_a_bank / 32.0;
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
        .slice_k = bytes == 2 ? 16 : 8,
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
            in_f64 ? rates.f64
                   : rates.mma / (bytes == 2 ? 1 : 2) / (g->dtype == GEMM_TF32X3 ? 3 : 1),
        .read_cycles = {read_cycles(bytes, g->align_a, gemm_a_across(g)),
                        read_cycles(bytes, g->align_b, gemm_b_across(g))},
        .operand_bytes = operand_bytes,
    };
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
