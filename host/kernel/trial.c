/* The trial of a user's kernel: the host's side of kernels_src/kernel/trial.cu. A set has every
 * array between guards. The reference runs once, on a set of its own. */
#include <math.h>
#include <stdlib.h>

#include "autotune/plan.h"
#include "autotune/trial.h"
#include "host/kernel/kernel.h"
#include "jit/launch.h"
#include "jit/numbers.h"
#include "kernels_src/kernel/trial.h"

enum { BLOCKS_PER_SM = 8, ARRAY_ALIGNMENT = 256, USUAL_CHOICES = 16 };

struct operands {
    void *pointers[MOST_ARGUMENTS]; /* first, so that this is what a family launches with */
    union value {
        int64_t whole; /* its low bytes come first, so it serves every width */
        float narrow;
        double wide;
        char *address;
    } values[MOST_ARGUMENTS];
};

struct state {
    const struct declarations *declarations;
    struct operands scalars;
    struct trial_array arrays[MOST_ARGUMENTS]; /* by argument; a scalar's has no bytes */
    int64_t offsets[MOST_ARGUMENTS];
    int64_t set_bytes;
    double squared_references[MOST_ARGUMENTS];
    CUfunction fill, survey, judge;
    CUdeviceptr tallies;
};

struct recipe kernel_trial_recipe(const struct problem *problem, const struct target *target)
{
    (void)problem;
    return recipe_for("kernel/trial.cu", target);
}

static status evaluate_bound(const struct problem *problem, const struct argument *argument,
                             const struct bound *bound, int64_t *whole, double *real)
{
    const struct slots slots = kernel_slots(problem, NULL, NULL);
    if (!kernel_evaluate(kernel_of(problem), bound->whole, &slots, whole) ||
        !(value_type_is_real(argument->type) || value_type_holds(argument->type, *whole)))
        return MISTAKE(argument->position, "at these sizes, a value of %s is undefined or no %s",
                       argument->name.text, argument->type->name);
    *real = bound->whole ? (double)*whole : bound->real;
    return STATUS_OK;
}

static status describe_scalar(const struct problem *problem, const struct argument *argument,
                              union value *value)
{
    double real = 0;
    TRY(evaluate_bound(problem, argument, &argument->lowest, &value->whole, &real));
    if (argument->type->kind == TRIAL_F32)
        value->narrow = (float)real;
    if (argument->type->kind == TRIAL_F64)
        value->wide = real;
    return STATUS_OK;
}

static status describe_values(const struct problem *problem, const struct argument *argument,
                              struct trial_array *array)
{
    int64_t first = 0;
    int64_t last = USUAL_CHOICES - 1;
    if (argument->has_value) {
        TRY(evaluate_bound(problem, argument, &argument->lowest, &first, &array->lowest));
        TRY(evaluate_bound(problem, argument, &argument->highest, &last, &array->highest));
    }
    if (array->lowest > array->highest && array->count > 0)
        return MISTAKE(argument->position, "the range of %s runs backwards", argument->name.text);
    array->first_whole = (uint64_t)first;
    array->choices = (uint64_t)last - (uint64_t)first + 1;
    if (argument->role == ROLE_OUT || argument->role == ROLE_SCRATCH)
        array->start = START_POISONED;
    else if (argument->has_value || !value_type_is_real(argument->type))
        array->start = START_UNIFORM;
    else
        array->start = START_NORMAL;
    return STATUS_OK;
}

static status describe_array(const struct problem *problem, struct state *state, int index)
{
    /* A few roundings of the narrow types, and sums in another order in the wide ones. */
    static const double tolerances[TRIAL_UNSIGNED + 1] = {
        [TRIAL_F16] = 4e-3, [TRIAL_BF16] = 3e-2, [TRIAL_F32] = 1e-4, [TRIAL_F64] = 1e-12};
    static const int ends[] = {[ROLE_IN] = END_UNCHANGED,
                               [ROLE_OUT] = END_EXPECTED,
                               [ROLE_INOUT] = END_EXPECTED,
                               [ROLE_SCRATCH] = END_ANYHOW};
    const struct declarations *declarations = state->declarations;
    const struct argument *argument = &declarations->arguments[index];
    int64_t count = 0;
    TRY(kernel_count_elements(problem, argument, &count));
    state->arrays[index] = (struct trial_array){
        .count = count,
        .type = argument->type->kind,
        .bytes = argument->type->bytes,
        .end = ends[argument->role],
        .seed = (long long)index << 50,
        .tolerance = declarations->has_tolerance ? declarations->tolerance
                                                 : tolerances[argument->type->kind],
    };
    state->offsets[index] = state->set_bytes + GUARD_BYTES;
    state->set_bytes = round_up(state->offsets[index] + count * argument->type->bytes + GUARD_BYTES,
                                ARRAY_ALIGNMENT);
    return describe_values(problem, argument, &state->arrays[index]);
}

static status describe_arguments(const struct problem *problem, struct state *state)
{
    const struct declarations *declarations = state->declarations;
    for (int i = 0; i < declarations->argument_count; i++)
        TRY(declarations->arguments[i].role == ROLE_SCALAR
                ? describe_scalar(problem, &declarations->arguments[i], &state->scalars.values[i])
                : describe_array(problem, state, i));
    for (int i = 0; i < declarations->size_count; i++)
        state->scalars.values[declarations->sizes[i]].whole = problem->values[i];
    return STATUS_OK;
}

static void point_at(const struct state *state, CUdeviceptr set, struct operands *operands)
{
    *operands = state->scalars;
    for (int i = 0; i < state->declarations->argument_count; i++) {
        operands->pointers[i] = &operands->values[i];
        if (state->arrays[i].bytes)
            operands->values[i].address = (char *)set + state->offsets[i];
    }
}

/* Runs the kernel on each array, in so many sets from the one at `first`. */
static status for_each_array(const struct trial *trial, CUfunction function, CUdeviceptr first,
                             int set_count)
{
    const struct state *state = trial->state;
    for (int i = 0; i < state->declarations->argument_count; i++) {
        struct trial_array array = state->arrays[i];
        if (!array.bytes)
            continue;
        array.data = (char *)first + state->offsets[i];
        array.set_count = set_count;
        array.set_bytes = state->set_bytes;
        array.tally = (struct array_tally *)state->tallies + i;
        int64_t blocks = min64((int64_t)BLOCKS_PER_SM * trial->context->target.sm_count,
                               1 + array.count * set_count / TRIAL_THREADS);
        const struct launch launch = {function, {(unsigned)blocks, 1, 1}, TRIAL_THREADS};
        TRY(launch_kernel(&launch, &array, trial->stream));
    }
    return STATUS_OK;
}

/* The last allocation has the timed sets. */
static CUdeviceptr first_set(const struct trial *trial)
{
    return trial->allocations[trial->allocation_count - 1];
}

static status tally(const struct trial *trial, CUfunction function,
                    struct array_tally tallies[MOST_ARGUMENTS])
{
    const struct state *state = trial->state;
    const size_t bytes = MOST_ARGUMENTS * sizeof *tallies;
    TRY(CU(MemsetD8Async, state->tallies, 0, bytes, trial->stream));
    TRY(for_each_array(trial, function, first_set(trial), 1));
    TRY(CU(MemcpyDtoHAsync, tallies, state->tallies, bytes, trial->stream));
    return CU(StreamSynchronize, trial->stream);
}

/* A reference that leaves nothing to compare would let any variant pass. */
static status accept_survey(struct state *state, int index, const struct array_tally *found)
{
    const struct position position = state->declarations->reference.position;
    const char *name = state->declarations->arguments[index].name.text;
    struct trial_array *array = &state->arrays[index];
    if (found->judged.wrong > 0)
        return MISTAKE(position, "the reference writes %s %s: are its length and role right?",
                       array->end == END_UNCHANGED ? "in or around the input" : "outside", name);
    if (found->not_numbers > 0)
        return MISTAKE(position,
                       "the reference leaves NaN in %llu elements of %s. If it reads that array, "
                       "make it inout; if the inputs must lie in a range, give one, as in = 1..2",
                       found->not_numbers, name);
    if (array->count > 0 && found->unwritten == (uint64_t)array->count)
        return MISTAKE(position, "the reference writes nothing to %s", name);
    double counted = (double)((uint64_t)array->count - found->unwritten - found->not_finite);
    state->squared_references[index] = found->judged.squared_reference;
    array->scale = sqrt(found->judged.squared_reference / fmax(counted, 1));
    if (!isfinite(array->scale))
        array->scale = 0;
    return STATUS_OK;
}

static status run_reference(struct trial *trial, const struct plan *reference, CUdeviceptr set)
{
    struct state *state = trial->state;
    struct operands operands;
    struct array_tally tallies[MOST_ARGUMENTS];
    point_at(state, set, &operands);
    for (int i = 0; i < state->declarations->argument_count; i++)
        state->arrays[i].expected = (char *)set + state->offsets[i];
    TRY(for_each_array(trial, state->fill, set, 1));
    TRY(plan_launch(reference, &operands, trial->stream));
    TRY(tally(trial, state->survey, tallies));
    for (int i = 0; i < state->declarations->argument_count; i++)
        TRY(accept_survey(state, i, &tallies[i]));
    return STATUS_OK;
}

static status make_sets(struct trial *trial)
{
    const struct state *state = trial->state;
    CUdeviceptr pool = 0;
    TRY(trial_count_sets(trial, (size_t)state->set_bytes, &trial->set_count));
    TRY(trial_allocate(trial, (size_t)(state->set_bytes * trial->set_count), &pool));
    struct operands *sets = calloc((size_t)trial->set_count, sizeof *sets);
    if (!sets)
        return FAIL_MEMORY();
    trial->operands = sets;
    trial->operand_size = sizeof *sets;
    for (int i = 0; i < trial->set_count; i++)
        point_at(state, pool + (CUdeviceptr)(i * state->set_bytes), &sets[i]);
    return for_each_array(trial, state->fill, pool, trial->set_count);
}

status kernel_trial_open(struct trial *trial, const struct binary *binary)
{
    const struct kernel *kernel = kernel_of(&trial->problem);
    struct state *state = calloc(1, sizeof *state);
    if (!state)
        return FAIL_MEMORY();
    trial->state = state;
    trial->may_be_slow = true;
    state->declarations = &kernel->file.declarations;
    TRY(describe_arguments(&trial->problem, state));

    struct plan reference;
    status planned = plan_force(trial->context, &trial->problem,
                                &(struct variant){&kernel->reference}, &reference);
    /* No variant can be checked without it. */
    TRY(planned == STATUS_COMPILE ? STATUS_MISTAKE : planned);
    TRY(context_function(trial->context, binary, "fill", &state->fill));
    TRY(context_function(trial->context, binary, "survey", &state->survey));
    TRY(context_function(trial->context, binary, "judge", &state->judge));

    CUdeviceptr expected = 0;
    TRY(trial_allocate(trial, MOST_ARGUMENTS * sizeof(struct array_tally), &state->tallies));
    TRY(trial_allocate(trial, (size_t)state->set_bytes, &expected));
    TRY(make_sets(trial));
    return run_reference(trial, &reference, expected);
}

/* The inputs too: the last variant may have spoilt them. */
status kernel_trial_reset(struct trial *trial)
{
    const struct state *state = trial->state;
    return for_each_array(trial, state->fill, first_set(trial), 1);
}

status kernel_trial_judge(struct trial *trial, struct verdict *verdict)
{
    const struct state *state = trial->state;
    struct array_tally tallies[MOST_ARGUMENTS];
    TRY(tally(trial, state->judge, tallies));
    *verdict = (struct verdict){0};
    for (int i = 0; i < state->declarations->argument_count; i++) {
        double squared_error = tallies[i].judged.squared_error;
        double error = squared_error == 0 ? 0 : sqrt(squared_error / state->squared_references[i]);
        if (error > verdict->error || isnan(error))
            verdict->error = error;
        verdict->wrong += (int64_t)tallies[i].judged.wrong;
    }
    verdict->passed = verdict->wrong == 0;
    return STATUS_OK;
}
