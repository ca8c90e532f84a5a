/* GEMM's trial: the host's side of kernels_src/gemm/trial.cu.
 *
 * Nothing bounds the error of the caller's own text. So the checked call skips it, in the same
 * cubin, and only the timed calls run it. */
#include <math.h>
#include <stdlib.h>

#include "autotune/trial.h"
#include "host/gemm/trial_bounds.h"
#include "host/gemm/trial_view.h"
#include "jit/launch.h"
#include "jit/numbers.h"

enum { BLOCKS_PER_SM = 8 };

struct state {
    struct trial_arguments arguments;
    struct launch reset, judge;
    double error_limit;
    int64_t bands;       /* of the reference's tiles, over all matrices or groups */
    int64_t idle_groups; /* those with no rows */
    const int32_t *group_rows;
};

struct recipe gemm_trial_recipe(const struct problem *problem, const struct target *target)
{
    (void)problem;
    return recipe_for("gemm/trial.cu", target);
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

static status allocate_references(struct trial *trial, const struct set_layout *layout,
                                  struct trial_arguments *arguments)
{
    CUdeviceptr references = 0;
    size_t bytes = (size_t)view_span(layout, SET_D, 0).count *
                   REFERENCE_BYTES(gemm_element_bytes(layout->places[SET_D].dtype));
    TRY(trial_allocate(trial, bytes + 2 * sizeof(double) + sizeof(struct trial_tally),
                       &references));
    arguments->references = (void *)references;
    arguments->scalars = (void *)(references + bytes);
    arguments->tally = (struct trial_tally *)(references + bytes + 2 * sizeof(double));
    return CU(MemsetD8Async, references, UINT8_MAX, bytes, trial->stream);
}

static void cut_into_bands(const struct gemm *g, const int32_t *rows, struct trial_band *bands,
                           struct state *state)
{
    int64_t first = 0;
    state->bands = 0;
    for (int64_t group = 0; group < g->batch; first += rows[group++]) {
        state->idle_groups += rows[group] == 0;
        for (int64_t row = 0; row < rows[group]; row += REFERENCE_TILE)
            bands[state->bands++] = (struct trial_band){group, first + row, first + rows[group]};
    }
}

/* One allocation has the bands, and then the groups' counts. */
static status route(struct trial *trial, const struct gemm *g, struct state *state)
{
    size_t band_bytes =
        (size_t)(g->m / REFERENCE_TILE + min64(g->batch, g->m)) * sizeof(struct trial_band);
    size_t bytes = band_bytes + (size_t)g->batch * sizeof(int32_t);
    CUdeviceptr address = 0;
    TRY(trial_allocate(trial, bytes, &address));
    state->arguments.bands = (const struct trial_band *)address;
    state->group_rows = (const int32_t *)(address + band_bytes);
    void *staged = calloc(1, bytes);
    if (!staged)
        return FAIL_MEMORY();
    int32_t *rows = (int32_t *)((char *)staged + band_bytes);
    set_route(g, rows);
    cut_into_bands(g, rows, staged, state);
    /* The driver has read pageable memory when this returns. */
    status outcome = CU(MemcpyHtoDAsync, address, staged, bytes, trial->stream);
    free(staged);
    return outcome;
}

static status allocate_sets(struct trial *trial, const struct set_layout *layout,
                            struct state *state)
{
    const struct set_place *b = &layout->places[SET_B];
    int64_t unread = state->idle_groups * b->stride * gemm_element_bytes(b->dtype);
    CUdeviceptr pool = 0;
    TRY(trial_count_sparse_sets(trial, (size_t)layout->bytes, (size_t)(layout->bytes - unread),
                                &trial->set_count));
    TRY(trial_allocate(trial, (size_t)(layout->bytes * trial->set_count), &pool));
    state->arguments.span = view_span(layout, SET_D, pool);
    return STATUS_OK;
}

static status make_sets(struct trial *trial, const struct gemm *g, const struct set_layout *layout,
                        const struct state *state)
{
    const struct trial_arguments *arguments = &state->arguments;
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
        sets[i].group_rows = state->group_rows;
        give_scalars(g, arguments, &sets[i]);
    }
    sets[0].skips_own_epilogue = g->epilogue != 0;
    return STATUS_OK;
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
        const struct trial_fill arguments = {view_span(layout, i, pool), trial->set_count,
                                             layout->bytes};
        struct launch fill;
        TRY(find_kernel(trial, binary, "fill",
                        count_blocks(trial, arguments.span.count * trial->set_count), &fill));
        TRY(launch_kernel(&fill, &arguments, trial->stream));
    }
    return STATUS_OK;
}

static status shape_weights(const struct trial *trial, const struct binary *binary,
                            const struct set_layout *layout, const struct trial_operand *b)
{
    struct gemm g = gemm_of(&trial->problem);
    const struct trial_weights arguments = {
        *b, g.n, g.k, gemm_copies(&g, GEMM_BROADCAST_B), trial->set_count, layout->bytes};
    struct launch shape;
    TRY(find_kernel(trial, binary, "shape_weights",
                    count_blocks(trial, layout->bytes * trial->set_count), &shape));
    return launch_kernel(&shape, &arguments, trial->stream);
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
    TRY(allocate_references(trial, &layout, arguments));
    state->bands = g.batch * ceil_div(g.m, REFERENCE_TILE);
    if (g.grouped)
        TRY(route(trial, &g, state));
    TRY(allocate_sets(trial, &layout, state));
    bounds_choose_scalars(&g, &arguments->alpha, &arguments->beta);
    TRY(make_sets(trial, &g, &layout, state));
    view_call(&g, trial_operands(trial, 0), arguments);
    arguments->bounds = bounds_of_elements(&g);
    state->error_limit = bounds_of_norm(&g);

    int64_t span_blocks = count_blocks(trial, arguments->span.count);
    int64_t tiles = state->bands * ceil_div(g.n, REFERENCE_TILE);
    struct launch refer;
    TRY(find_kernel(trial, binary, "refer", tiles, &refer));
    TRY(find_kernel(trial, binary, "reset", span_blocks, &state->reset));
    TRY(find_kernel(trial, binary, "judge", span_blocks, &state->judge));
    TRY(fill_sets(trial, binary, &layout, (CUdeviceptr)arguments->span.pool));
    if (gemm_is_packed(&g))
        TRY(shape_weights(trial, binary, &layout, &arguments->b));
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
