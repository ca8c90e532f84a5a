/* GEMM's trial: the host's side of kernels_src/gemm/trial.cu.
 *
 * Nothing bounds the error of the caller's own text. So the checked call skips it, in the same
 * cubin, and only the timed calls run it. */
#include <math.h>
#include <stdlib.h>

#include "autotune/trial.h"
#include "host/gemm/trial_sets.h"
#include "jit/launch.h"
#include "jit/numbers.h"
#include "kernels_src/gemm/trial.h"

enum { BLOCKS_PER_SM = 8 };

struct state {
    struct trial_arguments arguments;
    struct launch reset, judge;
    double error_limit;
};

static const int trial_types[] = {[GEMM_F32] = TRIAL_F32,
                                  [GEMM_F16] = TRIAL_F16,
                                  [GEMM_BF16] = TRIAL_BF16,
                                  [GEMM_F64] = TRIAL_F64};

struct recipe gemm_trial_recipe(const struct problem *problem, const struct target *target)
{
    (void)problem;
    return recipe_for("gemm/trial.cu", target);
}

static void set_bounds(const struct gemm *g, struct state *state)
{
    /* Half a unit in the last place. */
    static const double roundings[] = {
        [GEMM_F32] = 0x1p-24, [GEMM_F16] = 0x1p-11, [GEMM_BF16] = 0x1p-8, [GEMM_F64] = 0x1p-53};
    double sums = roundings[g->dtype == GEMM_F64 ? GEMM_F64 : GEMM_F32];
    double products = g->dtype == GEMM_TF32 ? 0x1p-9 : g->dtype == GEMM_TF32X3 ? 0x1p-20 : 0;
    double k = (double)g->k;
    /* Tensor cores truncate, so on random data their error grows as k times the sums, which is
     * sqrt(k) times (|A| |B|). Split precision moves its sums out of them before that shows. */
    double truncations = g->dtype == GEMM_TF32X3 ? 0 : k / 8;
    struct trial_bounds *bounds = &state->arguments.bounds;
    *bounds = (struct trial_bounds){
        .summation = products + (16 + sqrt(k)) * sums,
        .activation = 16 * sums,
        .operation = 2 * sums,
        .rounding = roundings[gemm_out_type(g)],
        .underflow = gemm_out_type(g) == GEMM_F16 ? 0x1p-25 : 0,
    };
    state->error_limit = bounds->rounding + products + (16 + 2 * sqrt(k) + truncations) * sums;

    /* A few sums may all cancel, and an activation may leave little of many. Then their norm says
     * nothing. */
    enum { ENOUGH_FOR_A_NORM = 64 };
    int64_t products_in_batch =
        g->broadcast == (GEMM_BROADCAST_A | GEMM_BROADCAST_B) ? 1 : g->batch;
    if (products_in_batch * g->m * g->n < ENOUGH_FOR_A_NORM || g->activation || g->gated)
        state->error_limit = INFINITY;
}

static void choose_scalars(const struct gemm *g, struct trial_arguments *arguments)
{
    /* With a beta below 1, C stays finite however often it is updated. */
    arguments->alpha = g->reads_c || g->device_scalars ? 0.75 : 1;
    arguments->beta = g->reads_c ? 0.5 : 0;
    /* Sums near 1 meet an activation's bend, do not drown the other inputs, and can be multiplied
     * within f16's range. */
    if (g->k > 0 && (g->activation || g->gated || g->inputs[INPUT_BIAS] ||
                     g->inputs[INPUT_RESIDUAL] || g->epilogue))
        arguments->alpha = ldexp(arguments->alpha, -ilogb((double)g->k) / 2);
}

static void give_scalars(const struct gemm *g, const struct trial_arguments *arguments,
                         struct gemm_operands *operands)
{
    operands->alpha = arguments->alpha;
    operands->beta = arguments->beta;
    for (int i = 0; i < EPILOGUE_SCALARS; i++)
        operands->scalars[i] = 1;
    if (!g->device_scalars)
        return;
    /* The host's values differ, so that a kernel that takes them is caught. */
    operands->alpha = 1;
    operands->device_alpha = arguments->scalars;
    if (g->reads_c) {
        operands->beta = 1;
        operands->device_beta = (const char *)arguments->scalars +
                                (g->dtype == GEMM_F64 ? sizeof(double) : sizeof(float));
    }
}

static struct trial_span span_of(const struct set_place *place, CUdeviceptr pool)
{
    return (struct trial_span){(char *)pool, place->start,
                               (place->end - place->start) / gemm_element_bytes(place->dtype),
                               trial_types[place->dtype]};
}

static status allocate(struct trial *trial, const struct set_layout *layout,
                       struct trial_arguments *arguments)
{
    const struct set_place *d = &layout->places[SET_D];
    CUdeviceptr references = 0;
    CUdeviceptr pool = 0;
    size_t reference_bytes =
        (size_t)span_of(d, 0).count * REFERENCE_BYTES(gemm_element_bytes(d->dtype));
    TRY(trial_allocate(trial, reference_bytes + 2 * sizeof(double) + sizeof(struct trial_tally),
                       &references));
    TRY(CU(MemsetD8Async, references, UINT8_MAX, reference_bytes, trial->stream));
    TRY(trial_count_sets(trial, (size_t)layout->bytes, &trial->set_count));
    TRY(trial_allocate(trial, (size_t)(layout->bytes * trial->set_count), &pool));
    arguments->span = span_of(d, pool);
    arguments->references = (void *)references;
    arguments->scalars = (void *)(references + reference_bytes);
    arguments->tally = (struct trial_tally *)(references + reference_bytes + 2 * sizeof(double));
    return STATUS_OK;
}

static status make_sets(struct trial *trial, const struct gemm *g, const struct set_layout *layout,
                        const struct trial_arguments *arguments)
{
    trial->first_timed = g->epilogue != 0;
    int count = trial->first_timed + trial->set_count;
    struct gemm_operands *sets = calloc((size_t)count, sizeof *sets);
    if (!sets)
        return FAIL_MEMORY();
    trial->operands = sets;
    trial->operand_size = sizeof *sets;
    for (int i = 0; i < count; i++) {
        sets[i] = set_operands(layout, (CUdeviceptr)arguments->span.pool +
                                           i % trial->set_count * layout->bytes);
        give_scalars(g, arguments, &sets[i]);
    }
    sets[0].skips_own_epilogue = g->epilogue != 0;
    return STATUS_OK;
}

/* `across` says that the matrix lies transposed. */
static struct trial_matrix describe(struct gemm_matrix matrix, int64_t dtype, bool across)
{
    return (struct trial_matrix){matrix.data, matrix.stride, across ? 1 : matrix.ld,
                                 across ? matrix.ld : 1, trial_types[gemm_storage(dtype)]};
}

static struct trial_matrix describe_input(const struct gemm *g, const struct gemm_operands *set,
                                          int index)
{
    struct gemm_input input = gemm_input_of(g, index);
    struct trial_matrix matrix = describe(set->inputs[index], input.dtype, false);
    if (input.per != PER_ELEMENT) {
        matrix.row_stride = input.per == PER_ROW;
        matrix.column_stride = input.per == PER_COLUMN;
    }
    return matrix;
}

static void describe_call(const struct gemm *g, const struct gemm_operands *set,
                          struct trial_arguments *arguments)
{
    static const int activations[] = {
        [ACTIVATION_NONE] = TRIAL_IDENTITY,       [ACTIVATION_RELU] = TRIAL_RELU,
        [ACTIVATION_GELU] = TRIAL_GELU,           [ACTIVATION_SILU] = TRIAL_SILU,
        [ACTIVATION_GELU_TANH] = TRIAL_GELU_TANH,
    };
    const struct gemm_matrix a = {set->a, set->lda, set->stride_a};
    const struct gemm_matrix b = {set->b, set->ldb, set->stride_b};
    const struct gemm_matrix c = {g->reads_c ? set->c : NULL, set->ldc, set->stride_c};
    const struct gemm_matrix d = {set->d, set->ldd, set->stride_d};
    arguments->a = describe(a, g->dtype, gemm_a_across(g));
    arguments->b = describe(b, g->dtype, gemm_b_across(g));
    arguments->c = describe(c, gemm_out_type(g), false);
    arguments->d = describe(d, gemm_out_type(g), false);
    arguments->bias = describe_input(g, set, INPUT_BIAS);
    arguments->residual = describe_input(g, set, INPUT_RESIDUAL);
    arguments->m = g->m;
    arguments->n = g->n;
    arguments->k = g->k;
    arguments->activation = activations[g->activation];
    arguments->gated = (int)g->gated;
    arguments->poisons = c.data != d.data;
}

static status find_kernel(const struct trial *trial, const struct binary *binary, const char *name,
                          int64_t blocks, struct launch *launch)
{
    if (blocks > INT32_MAX)
        return FAIL(STATUS_NO_MEMORY, "the scratch operands are too many for one grid");
    *launch = (struct launch){.blocks = {(unsigned)blocks, 1, 1}, .threads = TRIAL_THREADS};
    return context_function(trial->context, binary, name, &launch->function);
}

static int64_t count_blocks(const struct trial *trial, int64_t elements)
{
    return min64((int64_t)BLOCKS_PER_SM * trial->context->target.sm_count,
                 ceil_div(elements, TRIAL_THREADS));
}

static status fill_sets(const struct trial *trial, const struct binary *binary,
                        const struct set_layout *layout, CUdeviceptr pool)
{
    for (int i = 0; i < SET_PLACES; i++) {
        if (!layout->places[i].end)
            continue;
        const struct trial_fill arguments = {span_of(&layout->places[i], pool), trial->set_count,
                                             layout->bytes};
        struct launch fill;
        TRY(find_kernel(trial, binary, "fill",
                        count_blocks(trial, arguments.span.count * trial->set_count), &fill));
        TRY(launch_kernel(&fill, &arguments, trial->stream));
    }
    return STATUS_OK;
}

status gemm_trial_open(struct trial *trial, const struct binary *binary)
{
    struct state *state = calloc(1, sizeof *state);
    if (!state)
        return FAIL_MEMORY();
    trial->state = state;
    struct gemm g = gemm_of(&trial->problem);
    struct trial_arguments *arguments = &state->arguments;
    struct set_layout layout;
    TRY(set_lay_out(&g, &layout));
    TRY(allocate(trial, &layout, arguments));
    choose_scalars(&g, arguments);
    TRY(make_sets(trial, &g, &layout, arguments));
    describe_call(&g, trial_operands(trial, 0), arguments);
    set_bounds(&g, state);

    int64_t span_blocks = count_blocks(trial, arguments->span.count);
    int64_t tiles = g.batch * ceil_div(g.m, REFERENCE_TILE) * ceil_div(g.n, REFERENCE_TILE);
    struct launch refer;
    TRY(find_kernel(trial, binary, "refer", tiles, &refer));
    TRY(find_kernel(trial, binary, "reset", span_blocks, &state->reset));
    TRY(find_kernel(trial, binary, "judge", span_blocks, &state->judge));
    TRY(fill_sets(trial, binary, &layout, (CUdeviceptr)arguments->span.pool));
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
