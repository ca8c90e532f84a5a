#include "host/operator/work.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>

#include "jit/launch.h"

int operator_words_in_flight(const struct operator_problem *o, enum operator_part part)
{
    struct operator_shape shape = operator_shape(o, part);
    if (!operator_moves_in_runs(o, part))
        return shape.per != PER_NOTHING;
    bool straddles = o->spacing == SPACING_LOOSE && shape.per == PER_ELEMENT;
    int bytes = operator_run(o) * gemm_element_bytes(shape.dtype);
    return (int)ceil_div(bytes, sizeof(uint32_t)) * (straddles ? 2 : 1);
}

double operator_instructions(const struct operator_problem *o)
{
    static const double of_op[] = {
        [OP_MAP] = 3,      [OP_EMBED] = 3,       [OP_ROPE] = 20,    [OP_TRANSPOSE] = 4,
        [OP_SOFTMAX] = 10, [OP_LAYER_NORM] = 11, [OP_RMS_NORM] = 7, [OP_SUM] = 2,
        [OP_MAX] = 4,      [OP_ARGMAX] = 6,      [OP_DOT] = 3,
    };
    const double formula = 12;
    return of_op[o->op] + (o->activation || o->epilogue ? formula : 0);
}

static int form_of(const struct operator_problem *o, enum operator_part part)
{
    struct operator_shape shape = operator_shape(o, part);
    return INPUT_FORM(shape.per, shape.dtype);
}

void operator_define(const struct operator_problem *o, int run, int spacing, struct recipe *recipe)
{
    static const char *const slots[OPERATOR_SLOTS] = {"IN0", "IN1", "IN2", "IN3"};
    recipe_define(recipe, "OP", (int)o->op);
    recipe_define(recipe, "DTYPE", (int)o->dtype);
    recipe_define(recipe, "OUT_DTYPE", operator_shape(o, OPERAND_Y).dtype);
    recipe_define(recipe, "SUM_FORM", form_of(o, OPERAND_SUM));
    for (int i = 0; i < OPERATOR_SLOTS; i++)
        recipe_define(recipe, slots[i], form_of(o, OPERAND_INPUT + i));
    recipe_define(recipe, "BATCHED", o->batch > 1);
    recipe_define(recipe, "GATHER", (int)o->gather);
    recipe_define(recipe, "SCATTER", (int)o->scatter);
    recipe_define(recipe, "RUN", run);
    recipe_define(recipe, "SPACING", spacing);
}

int64_t operator_resident_blocks(const struct target *target, const struct operator_work *work)
{
    enum { THREADS_PER_SM = 2048, BLOCKS_PER_SM = 32 };
    int64_t threads =
        min64(THREADS_PER_SM, REGISTERS_PER_SM / round_up(work->registers, REGISTER_STEP));
    int shared_bytes = work->shared_bytes + work->summary_bytes;
    int64_t blocks = min64(min64(threads / work->threads, BLOCKS_PER_SM),
                           launch_blocks_by_shared(target, shared_bytes));
    return max64(blocks, 1) * target->sm_count;
}

int64_t operator_crew_blocks(const struct operator_grid *grid, int64_t resident)
{
    if (grid->lines == 0)
        return 0;
    if (grid->parts > resident)
        return ceil_div(grid->parts, ceil_div(grid->parts, resident));
    return ceil_div(grid->lines, ceil_div(grid->lines, resident / grid->parts)) * grid->parts;
}

/* Memory, the blocks' latencies and their instructions overlap, though not wholly. The constants
 * here and in the families were fitted to races on an H100 and an H200. */
double operator_cost(const struct problem *problem, const struct target *target,
                     const struct operator_work *work)
{
    const double launch_ns = 1200;
    const double bus_share = 0.93;
    const double lanes_per_ns = 195; /* that an SM issues instructions for */
    const double lane_ns = 2.9;      /* from one of a warp's instructions to its next */
    const double block_start_ns = 1.5;
    const double last_wave = 0.25;
    const double waiting_for_room = 0.05; /* for each doubling of a cluster */
    double blocks = (double)work->blocks;
    double sms = target->sm_count * (work->cluster > 2 ? SHARE_IN_CLUSTERS : 1);
    double blocks_per_sm = ceil(blocks / sms);
    double waves =
        blocks_per_sm * target->sm_count / (double)operator_resident_blocks(target, work);
    double step_ns = fmax(lane_ns, work->threads / lanes_per_ns);
    double block_ns = (work->waits_ns + work->instructions * step_ns) *
                      (1 + waiting_for_room * log2(fmax(work->cluster, 1)));
    const double bounds[] = {
        (problem->operation->bytes(problem) + work->reread_bytes) /
            (bus_share * target->memory_bytes_per_ns),
        (waves > 1 ? waves + last_wave : 1) * block_ns,
        blocks_per_sm * work->threads * work->instructions / lanes_per_ns,
        blocks * block_start_ns,
    };
    double sum = 0;
    for (int i = 0; i < COUNT_OF(bounds); i++)
        sum += pow(bounds[i], 4);
    return launch_ns + pow(sum, 0.25);
}

struct block operator_block(const struct operator_work *work)
{
    return (struct block){"apply", work->threads, work->shared_is_dynamic ? work->shared_bytes : 0};
}

struct step {
    struct launch launch;
    struct operator_grid grid;
};

struct state {
    struct step whole, first, second;
};
static_assert(sizeof(struct state) <= PLAN_STATE_SIZE, "the state fits in a plan");

static status prepare_step(const struct plan *plan, const struct binary *binary,
                           const struct operator_work *work, int stage, struct step *step)
{
    if (work->blocks > INT32_MAX)
        return FAIL(STATUS_UNSUPPORTED, "%s would take %" PRId64 " blocks, more than a grid has",
                    problem_format(&plan->problem).text, work->blocks);
    struct block block = operator_block(work);
    *step = (struct step){
        .launch = {.blocks = {(unsigned)work->blocks, 1, 1},
                   .threads = (unsigned)block.threads,
                   .shared_bytes = (unsigned)block.shared_bytes,
                   .cluster = (unsigned)work->cluster,
                   .dependent = plan->context->target.capability >= FIRST_WITH_DEPENDENT_LAUNCH},
        .grid = work->grid,
    };
    step->grid.stage = stage;
    int resident = 0;
    TRY(context_function(plan->context, binary, block.kernel, &step->launch.function));
    if (block.shared_bytes > STATIC_SHARED_BYTES - SUMMARIES_SHARED_BYTES)
        TRY(launch_allow_shared(step->launch.function,
                                plan->context->target.shared_bytes - SUMMARIES_SHARED_BYTES));
    return work->cluster > 1 ? launch_resident_clusters(&step->launch, &resident) : STATUS_OK;
}

static status prepare_reduction(const struct plan *plan, const struct binary *binary,
                                struct operator_work work, struct state *state)
{
    TRY(prepare_step(plan, binary, &work, STAGE_SUMMARISE, &state->first));
    work.blocks = work.grid.lines;
    return prepare_step(plan, binary, &work, STAGE_REDUCE, &state->second);
}

static status prepare_crews(const struct plan *plan, const struct binary *binary,
                            struct operator_work work, struct state *state)
{
    int per_sm = 0;
    work.blocks = max64(ceil_div(work.grid.lines * work.grid.parts, work.threads), 1);
    TRY(prepare_step(plan, binary, &work, STAGE_WIPE, &state->first));
    TRY(launch_blocks_per_sm(&state->first.launch, &per_sm));
    work.blocks =
        operator_crew_blocks(&work.grid, max64(per_sm, 1) * plan->context->target.sm_count);
    return prepare_step(plan, binary, &work, STAGE_CREWS, &state->second);
}

status operator_prepare(struct plan *plan, const struct binary *binary,
                        const struct operator_work *whole, const struct operator_work *grouped)
{
    struct state state = {.whole.grid.stage = STAGE_WHOLE};
    TRY(prepare_step(plan, binary, whole, STAGE_WHOLE, &state.whole));
    if (grouped) {
        struct operator_problem o = operator_of(&plan->problem);
        TRY((operator_reduces(&o) ? prepare_reduction : prepare_crews)(plan, binary, *grouped,
                                                                       &state));
        plan->workspace_bytes =
            (size_t)(grouped->grid.lines * grouped->grid.parts + 1) * SUMMARY_BYTES;
    }
    memcpy(plan->state, &state, sizeof state);
    return STATUS_OK;
}

static status launch_step(const struct plan *plan, size_t offset, const struct operator_call *call,
                          CUdeviceptr workspace, CUstream stream)
{
    struct step step;
    memcpy(&step, plan->state + offset, sizeof step);
    step.grid.workspace = (void *)workspace;
    const struct operator_arguments arguments = {step.grid, *call};
    return launch_kernel(&step.launch, &arguments, stream);
}

status operator_launch(const struct plan *plan, const void *operands, CUdeviceptr workspace,
                       CUstream stream)
{
    if (!plan->workspace_bytes || !workspace)
        return launch_step(plan, offsetof(struct state, whole), operands, 0, stream);
    TRY(launch_step(plan, offsetof(struct state, first), operands, workspace, stream));
    return launch_step(plan, offsetof(struct state, second), operands, workspace, stream);
}
