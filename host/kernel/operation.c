/* A kernel file as the tuner sees it: its fields, its knobs and its families. */
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "autotune/search.h"
#include "host/kernel/kernel.h"
#include "jit/numbers.h"
#include "kernels_src/kernel/trial.h"

struct slots kernel_slots(const struct problem *problem, const struct target *target,
                          const struct variant *variant)
{
    const struct declarations *declarations = &kernel_of(problem)->file.declarations;
    struct slots slots = {0};
    for (int i = 0; i < declarations->size_count; i++)
        slots.at[declarations->sizes[i]] = problem->values[i];
    for (int i = 0; variant && i < variant->family->knob_count; i++)
        slots.at[SLOT_PARAMETERS + i] = variant->knobs[i];
    slots.at[SLOT_SM_COUNT] = target ? target->sm_count : 0;
    slots.at[SLOT_CAPABILITY] = target ? target->capability : 0;
    return slots;
}

const struct requirement *kernel_unmet(const struct kernel *kernel, const struct slots *slots,
                                       uint64_t known, uint64_t fresh)
{
    const struct declarations *declarations = &kernel->file.declarations;
    for (int i = 0; i < declarations->requirement_count; i++) {
        const struct requirement *requirement = &declarations->requirements[i];
        uint64_t uses = expression_uses(&declarations->expressions, requirement->condition);
        int64_t holds = 0;
        if (fresh ? expression_refutes(&declarations->expressions, requirement->condition,
                                       slots->at, known, fresh)
                  : !(uses & ~known) &&
                        !(kernel_evaluate(kernel, requirement->condition, slots, &holds) && holds))
            return requirement;
    }
    return NULL;
}

status kernel_count_elements(const struct problem *problem, const struct argument *array,
                             int64_t *count)
{
    /* More than any GPU holds, and little enough that all arrays' bytes can be added. */
    const int64_t most = (int64_t)1 << 48;
    const struct slots slots = kernel_slots(problem, NULL, NULL);
    *count = 1;
    for (int i = 0; i < MOST_DIMENSIONS && array->dimensions[i]; i++) {
        int64_t length = 0;
        if (!kernel_evaluate(kernel_of(problem), array->dimensions[i], &slots, &length) ||
            length < 0 || __builtin_mul_overflow(*count, length, count) || *count > most)
            return MISTAKE(array->position,
                           "at these sizes, %s's length is negative, too large or undefined",
                           array->name.text);
    }
    return STATUS_OK;
}

static status settle(struct problem *problem)
{
    const struct kernel *kernel = kernel_of(problem);
    const struct declarations *declarations = &kernel->file.declarations;
    for (int i = 0; i < declarations->size_count; i++) {
        const struct argument *size = &declarations->arguments[declarations->sizes[i]];
        if (problem->values[i] < 0 || !value_type_holds(size->type, problem->values[i]))
            return FAIL(STATUS_INVALID, "%s is %" PRId64 ", but must be from 0 to what a %s holds",
                        size->name.text, problem->values[i], size->type->name);
    }
    const struct slots slots = kernel_slots(problem, NULL, NULL);
    const struct requirement *unmet = kernel_unmet(kernel, &slots, USES_ARGUMENTS, 0);
    return unmet ? FAIL(STATUS_INVALID, "%s", unmet->objection) : STATUS_OK;
}

static double flops(const struct problem *problem)
{
    const struct kernel *kernel = kernel_of(problem);
    const struct slots slots = kernel_slots(problem, NULL, NULL);
    int64_t count = 0;
    return kernel_evaluate(kernel, kernel->file.declarations.flops, &slots, &count)
               ? (double)max64(count, 0)
               : 0;
}

static double bytes(const struct problem *problem)
{
    static const int passes[] = {
        [ROLE_IN] = 1, [ROLE_OUT] = 1, [ROLE_INOUT] = 2, [ROLE_SCRATCH] = 0};
    const struct declarations *declarations = &kernel_of(problem)->file.declarations;
    double total = 0;
    for (int i = 0; i < declarations->argument_count; i++) {
        const struct argument *argument = &declarations->arguments[i];
        int64_t count = 0;
        if (kernel_count_elements(problem, argument, &count) == STATUS_OK)
            total += (double)count * argument->type->bytes * passes[argument->role];
    }
    return total;
}

static enum arithmetic arithmetic(const struct problem *problem)
{
    const struct declarations *declarations = &kernel_of(problem)->file.declarations;
    if (declarations->has_arithmetic)
        return declarations->arithmetic;
    for (int i = 0; i < declarations->argument_count; i++)
        if (declarations->arguments[i].type->kind == TRIAL_F64)
            return ARITHMETIC_F64;
    return ARITHMETIC_F32;
}

static void assemble_fields(struct kernel *kernel)
{
    const struct declarations *declarations = &kernel->file.declarations;
    for (int i = 0; i < declarations->size_count; i++) {
        const struct argument *size = &declarations->arguments[declarations->sizes[i]];
        kernel->fields[i] = (struct field){.name = size->name.text, .kind = FIELD_SIZE};
        kernel_evaluate(kernel, size->lowest.whole, &(struct slots){0},
                        &kernel->fields[i].fallback);
    }
}

static status assemble_knobs(struct kernel *kernel)
{
    const struct declarations *declarations = &kernel->file.declarations;
    int longest_text = (int)strlen(declarations->kernel.name);
    for (int i = 0; i < declarations->parameter_count; i++) {
        const struct parameter *parameter = &declarations->parameters[i];
        struct knob *knob = &kernel->knobs[i];
        *knob = (struct knob){parameter->name.text,
                              INT_MAX,
                              INT_MIN,
                              parameter->values[0],
                              .values = parameter->values,
                              .value_count = parameter->value_count};
        for (int j = 0; j < parameter->value_count; j++) {
            knob->lowest = (int)min64(knob->lowest, parameter->values[j]);
            knob->highest = (int)max64(knob->highest, parameter->values[j]);
        }
        longest_text += (int)max64(snprintf(NULL, 0, ",%s=%d", knob->name, knob->lowest),
                                   snprintf(NULL, 0, ",%s=%d", knob->name, knob->highest));
    }
    if (longest_text >= VARIANT_TEXT_SIZE)
        return MISTAKE(declarations->kernel.position,
                       "the kernel's name, its parameters and their values must fit in %d "
                       "characters: shorten the names",
                       VARIANT_TEXT_SIZE - 1);
    return STATUS_OK;
}

status kernel_assemble(struct kernel *kernel)
{
    const struct declarations *declarations = &kernel->file.declarations;
    const char *path = kernel->file.sources.items[0].name;
    assemble_fields(kernel);
    TRY(assemble_knobs(kernel));
    kernel->variants = kernel_family;
    kernel->variants.name = declarations->kernel.name;
    kernel->variants.knobs = kernel->knobs;
    kernel->variants.knob_count = declarations->parameter_count;
    kernel->reference = kernel_reference_family;
    kernel->variants.file = kernel->reference.file = path;
    kernel->families[0] = &kernel->variants;
    kernel->families[1] = &kernel->reference;
    kernel->custom = (struct custom){kernel->file.key,
                                     declarations->budget ? declarations->budget : USUAL_BUDGET};
    kernel->operation = (struct operation){
        .name = path,
        .fields = kernel->fields,
        .field_count = declarations->size_count,
        .families = kernel->families,
        .family_count = COUNT_OF(kernel->families),
        .custom = &kernel->custom,
        .settle = settle,
        .flops = flops,
        .bytes = bytes,
        .arithmetic = arithmetic,
        .reference = "the reference",
        .trial_recipe = kernel_trial_recipe,
        .trial_open = kernel_trial_open,
        .trial_reset = kernel_trial_reset,
        .trial_judge = kernel_trial_judge,
    };
    return STATUS_OK;
}
