/* A user's kernel file, made into an operation. It has two families: the kernel's variants, and the
 * reference. */
#ifndef HOST_KERNEL_KERNEL_H
#define HOST_KERNEL_KERNEL_H

#include "host/kernel/sources.h"

struct symbol;

/* Plans, problems and recipes point into it, so it lasts as long as the process. */
struct kernel {
    struct operation operation; /* first, so that a problem leads here */
    struct custom custom;
    struct kernel_file file;
    struct field fields[MOST_SIZES];
    struct knob knobs[MOST_PARAMETERS];
    struct family variants, reference;
    const struct family *families[2];
    _Atomic(struct symbol *) symbols;
    _Atomic long text_turn; /* rises each time that it is opened from a text; 0 if it never was */
    struct kernel *next;
};

static inline const struct kernel *kernel_of(const struct problem *problem)
{
    return (const struct kernel *)problem->operation;
}

/* Reads the file and its headers, each time. While they are the same, so is the result. `text`, if
 * not NULL, stands in for the file. */
status kernel_open(const char *path, const char *text, const struct kernel **kernel);

/* What a path means in a problem: the text that last stood in for it, or else the file. */
status kernel_of_path(const char *path, const struct kernel **kernel);

/* The kernel with that key, if this process has opened it. Otherwise NULL. */
const struct kernel *kernel_find(const char *key);

/* Makes the rest of a kernel from its file. */
status kernel_assemble(struct kernel *kernel);

/* What expressions see. The target and the variant may be NULL. */
struct slots {
    int64_t at[MOST_SLOTS];
};
struct slots kernel_slots(const struct problem *problem, const struct target *target,
                          const struct variant *variant);

static inline bool kernel_evaluate(const struct kernel *kernel, expression which,
                                   const struct slots *slots, int64_t *value)
{
    return expression_evaluate(&kernel->file.declarations.expressions, which, slots->at, value);
}

/* The first requirement that fails among those that name only the `known` slots, or NULL. With
 * `fresh` slots, the first that expression_refutes. */
const struct requirement *kernel_unmet(const struct kernel *kernel, const struct slots *slots,
                                       uint64_t known, uint64_t fresh);

/* How many elements an array has. */
status kernel_count_elements(const struct problem *problem, const struct argument *array,
                             int64_t *count);

/* All but the name, the file and the knobs. A family's operands are an array with a pointer to each
 * argument, as cuLaunchKernel takes them. */
extern const struct family kernel_family, kernel_reference_family;

/* Offers every legal variant in the order of the declared values or, if there are more than
 * LARGEST_BUDGET, the first and a seeded sample. */
void kernel_enumerate(struct candidates *candidates);

/* Sets the parameters' slots to the first values that meet what is required whatever the sizes, or
 * else to the first of each. */
void kernel_first_values(const struct kernel *kernel, struct slots *slots);

/* The name that the linker knows the entry point by. With no cubin, the binary must be one that was
 * asked about before. */
status kernel_symbol(const struct kernel *kernel, const struct entry_point *entry,
                     const struct binary *binary, const char **symbol);

struct recipe kernel_trial_recipe(const struct problem *problem, const struct target *target);
status kernel_trial_open(struct trial *trial, const struct binary *binary);
status kernel_trial_reset(struct trial *trial);
status kernel_trial_judge(struct trial *trial, struct verdict *verdict);

#endif
