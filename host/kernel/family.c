/* The two families of a kernel file. They differ in which entry point they launch. */
#include <assert.h>
#include <limits.h>
#include <string.h>

#include "autotune/plan.h"
#include "host/kernel/kernel.h"
#include "jit/launch.h"

enum { MOST_THREADS = 1024, DEEPEST_BLOCK = 64 };

struct geometry {
    struct launch launch;
    unsigned sides[3]; /* of a block */
};

static_assert(sizeof(struct geometry) <= PLAN_STATE_SIZE, "the state fits in a plan");
static_assert((int)MOST_PARAMETERS <= VARIANT_KNOBS, "the parameters fit in a variant");
static_assert(MOST_PARAMETERS + MOST_CONSTANTS < RECIPE_DEFINES, "the macros fit in a recipe");

static bool is_reference(const struct problem *problem, const struct variant *variant)
{
    return variant->family == &kernel_of(problem)->reference;
}

static const struct entry_point *entry_of(const struct problem *problem,
                                          const struct variant *variant)
{
    const struct declarations *declarations = &kernel_of(problem)->file.declarations;
    return is_reference(problem, variant) ? &declarations->reference : &declarations->kernel;
}

/* An expression that was left out leaves the value as it is. */
static bool evaluate_within(const struct kernel *kernel, expression which,
                            const struct slots *slots, int64_t most, unsigned *value)
{
    int64_t wide = *value;
    if (which && (!kernel_evaluate(kernel, which, slots, &wide) || wide < 0 || wide > most))
        return false;
    *value = (unsigned)wide;
    return true;
}

/* Returns what is wrong with the launch, or NULL. */
static const char *lay_out(const struct problem *problem, const struct target *target,
                           const struct variant *variant, struct geometry *geometry)
{
    const struct kernel *kernel = kernel_of(problem);
    const struct entry_point *entry = entry_of(problem, variant);
    const struct slots slots = kernel_slots(problem, target, variant);
    struct launch *launch = &geometry->launch;
    unsigned *sides = geometry->sides;
    bool block_fits = true;
    *geometry = (struct geometry){{.blocks = {1, 1, 1}}, {1, 1, 1}};
    for (int axis = 0; axis < 3; axis++) {
        if (!evaluate_within(kernel, entry->grid[axis], &slots, axis ? LONGEST_GRID_SIDE : INT_MAX,
                             &launch->blocks[axis]))
            return "its grid is negative, undefined or larger than CUDA allows";
        block_fits &= evaluate_within(kernel, entry->block[axis], &slots,
                                      axis == 2 ? DEEPEST_BLOCK : MOST_THREADS, &sides[axis]);
    }
    launch->threads = sides[0] * sides[1] * sides[2];
    if (!block_fits || launch->threads == 0 || launch->threads > MOST_THREADS)
        return "its block must have from 1 to 1024 threads, and at most 64 along z";
    if (!evaluate_within(kernel, entry->shared, &slots, target->shared_bytes,
                         &launch->shared_bytes))
        return "its shared memory is negative, undefined or more than a block may have";
    return NULL;
}

/* False if the constant is one that the compiler gets, and is no int. */
static bool define_constant(const struct kernel *kernel, const struct constant *constant,
                            const struct slots *slots, struct recipe *recipe)
{
    int64_t value = 0;
    if (!constant->macro.option[0])
        return true;
    if (!kernel_evaluate(kernel, constant->value, slots, &value) || value < INT_MIN ||
        value > INT_MAX)
        return false;
    if (recipe)
        recipe_define(recipe, constant->macro.option, (int)value);
    return true;
}

static const char *objection(const struct problem *problem, const struct target *target,
                             const struct variant *variant)
{
    const struct kernel *kernel = kernel_of(problem);
    const struct declarations *declarations = &kernel->file.declarations;
    struct geometry geometry;
    if (is_reference(problem, variant))
        return lay_out(problem, target, variant, &geometry);
    for (int i = 0; i < variant->family->knob_count; i++)
        if (knob_place(&kernel->knobs[i], variant->knobs[i]) < 0)
            return "a parameter has a value that the file does not list";
    const struct slots slots = kernel_slots(problem, target, variant);
    const struct requirement *unmet = kernel_unmet(kernel, &slots, UINT64_MAX, 0);
    if (unmet)
        return unmet->objection;
    for (int i = 0; i < declarations->constant_count; i++)
        if (!define_constant(kernel, &declarations->constants[i], &slots, NULL))
            return "the value of a `let` is undefined or does not fit in an int";
    return lay_out(problem, target, variant, &geometry);
}

/* Only a floor: nothing is known of the code, but that the reference is the last resort. */
static double cost(const struct problem *problem, const struct target *target,
                   const struct variant *variant)
{
    const double launch_ns = 2000;
    double floor = launch_ns + problem->operation->bytes(problem) / target->memory_bytes_per_ns;
    return is_reference(problem, variant) ? 2 * floor : floor;
}

static void define(const struct problem *problem, const struct target *target,
                   const struct variant *variant, struct recipe *recipe)
{
    const struct kernel *kernel = kernel_of(problem);
    const struct declarations *declarations = &kernel->file.declarations;
    struct slots slots = kernel_slots(problem, target, variant);
    recipe->own = &kernel->file.sources;
    /* The rest of the file must compile too. */
    if (is_reference(problem, variant)) {
        kernel_first_values(kernel, &slots);
        recipe_define(recipe, REFERENCE_MACRO, 1);
    }
    for (int i = 0; i < declarations->parameter_count; i++)
        recipe_define(recipe, declarations->parameters[i].macro.option,
                      (int)slots.at[SLOT_PARAMETERS + i]);
    for (int i = 0; i < declarations->constant_count; i++)
        define_constant(kernel, &declarations->constants[i], &slots, recipe);
}

/* What only the compiled code shows. */
static status make_room(const struct launch *launch, const struct target *target)
{
    int most_threads = 0;
    int static_bytes = 0;
    TRY(CU(FuncGetAttribute, &most_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
           launch->function));
    TRY(CU(FuncGetAttribute, &static_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, launch->function));
    if (launch->threads > (unsigned)most_threads)
        return FAIL(STATUS_UNSUPPORTED,
                    "its registers or launch bounds allow a block %d threads, not %u", most_threads,
                    launch->threads);
    int room = target->shared_bytes - static_bytes;
    if ((int)launch->shared_bytes > room)
        return FAIL(STATUS_UNSUPPORTED, "it needs %u bytes of shared memory, and a block has %d",
                    static_bytes + launch->shared_bytes, target->shared_bytes);
    /* All of it, because plans of other sizes share the function. */
    return launch->shared_bytes > 0 ? launch_allow_shared(launch->function, room) : STATUS_OK;
}

static status prepare(struct plan *plan, const struct binary *binary)
{
    const struct problem *problem = &plan->problem;
    const char *symbol = NULL;
    struct geometry geometry;
    lay_out(problem, &plan->context->target, &plan->variant, &geometry);
    TRY(kernel_symbol(kernel_of(problem), entry_of(problem, &plan->variant), binary, &symbol));
    TRY(context_function(plan->context, binary, symbol, &geometry.launch.function));
    TRY(make_room(&geometry.launch, &plan->context->target));
    memcpy(plan->state, &geometry, sizeof geometry);
    return STATUS_OK;
}

static status launch(const struct plan *plan, const void *operands, CUdeviceptr workspace,
                     CUstream stream)
{
    (void)workspace;
    struct geometry geometry;
    memcpy(&geometry, plan->state, sizeof geometry);
    const unsigned *blocks = geometry.launch.blocks;
    if (!blocks[0] || !blocks[1] || !blocks[2])
        return STATUS_OK;
    return launch_ordinary(&geometry.launch, geometry.sides, operands, stream);
}

static struct block block(const struct problem *problem, const struct target *target,
                          const struct variant *variant)
{
    const struct entry_point *entry = entry_of(problem, variant);
    const struct recipe recipe = variant_recipe(variant, problem, target);
    const struct binary *binary = binary_find(&recipe, NULL);
    const char *symbol = NULL;
    struct geometry geometry;
    lay_out(problem, target, variant, &geometry);
    if (!binary || kernel_symbol(kernel_of(problem), entry, binary, &symbol) != STATUS_OK)
        symbol = entry->name;
    return (struct block){symbol, (int)geometry.launch.threads, (int)geometry.launch.shared_bytes};
}

static void offer_reference(struct candidates *candidates)
{
    candidates_offer(candidates, &(struct variant){&kernel_of(candidates->problem)->reference});
}

const struct family kernel_family = {
    .enumerate = kernel_enumerate,
    .objection = objection,
    .cost = cost,
    .define = define,
    .prepare = prepare,
    .launch = launch,
    .block = block,
};

const struct family kernel_reference_family = {
    .name = "reference",
    .enumerate = offer_reference,
    .objection = objection,
    .cost = cost,
    .define = define,
    .prepare = prepare,
    .launch = launch,
    .block = block,
};
