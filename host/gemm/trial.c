/* GEMM's scratch operands and their reference. A set is A, B and C, one after the other. */
#include <math.h>
#include <stdlib.h>

#include "autotune/trial.h"
#include "host/gemm/gemm.h"
#include "jit/launch.h"
#include "jit/numbers.h"
#include "kernels_src/gemm/trial.h"

enum { GUARD_BYTES = 256, BLOCKS_PER_SM = 8 };

struct state {
    struct trial_arguments arguments;
    struct launch reset, judge;
    double error_limit;
};

/* Where a matrix lies within a set, in bytes, and its leading dimension in elements. */
struct place {
    int64_t offset, end, ld;
};

/* Packed rows if they have the alignment, and an address that has no more than it. */
static struct place place_after(int64_t offset, struct extent extent, int64_t alignment,
                                int element_bytes)
{
    int64_t pitch = round_up(extent.columns * element_bytes, alignment);
    bool is_the_best = alignment == gemm_alignment(0);
    offset += GUARD_BYTES + (is_the_best || gemm_alignment(pitch) == alignment ? 0 : alignment);
    return (struct place){offset, round_up(offset + extent.rows * pitch, GUARD_BYTES) + GUARD_BYTES,
                          pitch / element_bytes};
}

struct recipe gemm_trial_recipe(const struct problem *problem, const struct target *target)
{
    struct recipe recipe = recipe_for("gemm/trial.cu", target);
    recipe_define(&recipe, "DTYPE", (int)gemm_of(problem).dtype);
    return recipe;
}

static void set_bounds(const struct gemm *g, struct state *state)
{
    /* Half a unit in the last place of the output, of the inputs as they are multiplied, and of
     * the sums. */
    static const struct {
        double output, inputs, sums, underflow;
    } roundings[] = {
        [GEMM_F32] = {0x1p-24, 0, 0x1p-24, 0},       [GEMM_TF32] = {0x1p-24, 0x1p-10, 0x1p-24, 0},
        [GEMM_F16] = {0x1p-11, 0, 0x1p-24, 0x1p-25}, [GEMM_BF16] = {0x1p-8, 0, 0x1p-24, 0},
        [GEMM_F64] = {0x1p-53, 0, 0x1p-53, 0},
    };
    double k = (double)g->k;
    struct trial_arguments *arguments = &state->arguments;
    arguments->rounding = roundings[g->dtype].output;
    arguments->underflow = roundings[g->dtype].underflow;
    /* Tensor cores truncate, so on random data their error grows as k times the sums, which is
     * sqrt(k) times (|A| |B|). */
    arguments->summation =
        2 * roundings[g->dtype].inputs + (16 + sqrt(k)) * roundings[g->dtype].sums;
    state->error_limit = arguments->rounding + 2 * roundings[g->dtype].inputs +
                         (16 + 2 * sqrt(k) + k / 8) * roundings[g->dtype].sums;
    /* A few sums may all cancel, and then their norm says nothing. */
    enum { ENOUGH_FOR_A_NORM = 64 };
    if (g->m * g->n < ENOUGH_FOR_A_NORM)
        state->error_limit = INFINITY;
}

static status make_sets(struct trial *trial, const struct gemm *g,
                        struct trial_arguments *arguments)
{
    int bytes = gemm_element_bytes(g->dtype);
    struct place a = place_after(0, gemm_extent_a(g), g->align_a, bytes);
    struct place b = place_after(a.end, gemm_extent_b(g), g->align_b, bytes);
    struct place c = place_after(b.end, (struct extent){g->m, g->n}, g->align_c, bytes);
    arguments->span_count = (c.end - b.end) / bytes;
    arguments->c_offset = (c.offset - b.end) / bytes;

    CUdeviceptr references = 0;
    CUdeviceptr pool = 0;
    size_t reference_bytes = (size_t)arguments->span_count * REFERENCE_BYTES(bytes);
    TRY(trial_allocate(trial, reference_bytes + sizeof(struct trial_tally), &references));
    TRY(CU(MemsetD8Async, references, UINT8_MAX, reference_bytes, trial->stream));
    TRY(trial_count_sets(trial, (size_t)c.end, &trial->set_count));
    TRY(trial_allocate(trial, (size_t)(c.end * trial->set_count), &pool));
    arguments->references = (void *)references;
    arguments->tally = (struct trial_tally *)(references + reference_bytes);
    arguments->pool = (void *)pool;
    arguments->pool_count = c.end * trial->set_count / bytes;
    arguments->span = (void *)(pool + b.end);

    struct gemm_operands *sets = calloc((size_t)trial->set_count, sizeof *sets);
    if (!sets)
        return FAIL_MEMORY();
    trial->operands = sets;
    trial->operand_size = sizeof *sets;
    /* With a beta below 1, C stays finite however often it is updated. */
    for (int i = 0; i < trial->set_count; i++, pool += c.end)
        sets[i] = (struct gemm_operands){
            .a = (void *)(pool + a.offset),
            .b = (void *)(pool + b.offset),
            .c = (void *)(pool + c.offset),
            .lda = max64(a.ld, 1),
            .ldb = max64(b.ld, 1),
            .ldc = c.ld,
            .d = (void *)(pool + c.offset),
            .ldd = c.ld,
            .alpha = g->reads_c ? 0.75 : 1,
            .beta = g->reads_c ? 0.5 : 0,
        };
    return STATUS_OK;
}

static struct trial_matrix describe(const void *data, int64_t ld, bool across)
{
    return across ? (struct trial_matrix){data, 1, ld} : (struct trial_matrix){data, ld, 1};
}

static status find_kernel(const struct trial *trial, const struct binary *binary, const char *name,
                          int64_t blocks, struct launch *launch)
{
    *launch = (struct launch){.blocks = {(unsigned)blocks, 1, 1}, .threads = TRIAL_THREADS};
    return context_function(trial->context, binary, name, &launch->function);
}

status gemm_trial_open(struct trial *trial, const struct binary *binary)
{
    struct state *state = calloc(1, sizeof *state);
    if (!state)
        return FAIL_MEMORY();
    trial->state = state;
    struct gemm g = gemm_of(&trial->problem);
    struct trial_arguments *arguments = &state->arguments;
    TRY(make_sets(trial, &g, arguments));
    set_bounds(&g, state);

    const struct gemm_operands *first = trial_operands(trial, 0);
    arguments->a = describe(first->a, first->lda, gemm_a_across(&g));
    arguments->b = describe(first->b, first->ldb, gemm_b_across(&g));
    arguments->m = g.m;
    arguments->n = g.n;
    arguments->k = g.k;
    arguments->ldc = first->ldc;
    arguments->alpha = first->alpha;
    arguments->beta = first->beta;

    int64_t all_blocks = (int64_t)BLOCKS_PER_SM * trial->context->target.sm_count;
    int64_t span_blocks = min64(all_blocks, ceil_div(arguments->span_count, TRIAL_THREADS));
    int64_t tiles = ceil_div(g.m, REFERENCE_TILE) * ceil_div(g.n, REFERENCE_TILE);
    struct launch fill;
    struct launch refer;
    TRY(find_kernel(trial, binary, "fill", all_blocks, &fill));
    TRY(find_kernel(trial, binary, "refer", tiles, &refer));
    TRY(find_kernel(trial, binary, "reset", span_blocks, &state->reset));
    TRY(find_kernel(trial, binary, "judge", span_blocks, &state->judge));
    TRY(launch_kernel(&fill, arguments, trial->stream));
    return launch_kernel(&refer, arguments, trial->stream);
}

status gemm_trial_reset(struct trial *trial)
{
    const struct state *state = trial->state;
    return launch_kernel(&state->reset, &state->arguments, trial->stream);
}

status gemm_trial_judge(struct trial *trial, struct verdict *verdict)
{
    const struct state *state = trial->state;
    CUdeviceptr address = (CUdeviceptr)state->arguments.tally;
    struct trial_tally tally = {0};
    TRY(CU(MemsetD8Async, address, 0, sizeof tally, trial->stream));
    TRY(launch_kernel(&state->judge, &state->arguments, trial->stream));
    TRY(CU(MemcpyDtoHAsync, &tally, address, sizeof tally, trial->stream));
    TRY(CU(StreamSynchronize, trial->stream));

    verdict->error =
        tally.squared_error == 0 ? 0 : sqrt(tally.squared_error / tally.squared_reference);
    verdict->wrong = (int64_t)tally.wrong;
    verdict->passed = verdict->wrong == 0 && verdict->error <= state->error_limit;
    return STATUS_OK;
}
