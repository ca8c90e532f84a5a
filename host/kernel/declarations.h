/* What a kernel file says of itself, in its `#pragma jitgemm` lines: see docs/kernels.md. */
#ifndef HOST_KERNEL_DECLARATIONS_H
#define HOST_KERNEL_DECLARATIONS_H

#include <stdio.h>

#include "autotune/variant.h"
#include "host/kernel/expression.h"

enum {
    MOST_ARGUMENTS = 32,
    MOST_SIZES = 8,
    MOST_DIMENSIONS = 4,
    MOST_PARAMETERS = 16,
    MOST_VALUES = 256, /* of one parameter */
    MOST_CONSTANTS = 16,
    MOST_REQUIREMENTS = 32,
    FUNCTION_SIZE = 200,
};

/* What expressions can name. The arguments come first. */
enum {
    SLOT_PARAMETERS = MOST_ARGUMENTS,
    SLOT_SM_COUNT = SLOT_PARAMETERS + MOST_PARAMETERS,
    SLOT_CAPABILITY,
};
#define USES_ARGUMENTS ((1ULL << MOST_ARGUMENTS) - 1)
#define USES_PARAMETERS (((1ULL << MOST_PARAMETERS) - 1) << SLOT_PARAMETERS)

struct value_type {
    const char *name;
    int kind; /* of kernels_src/kernel/trial.h */
    int bytes;
};

enum role { ROLE_SCALAR, ROLE_IN, ROLE_OUT, ROLE_INOUT, ROLE_SCRATCH };

/* An expression or, if there is none, a number with a fraction. */
struct bound {
    expression whole;
    double real;
};

struct argument {
    struct word name;
    const struct value_type *type;
    enum role role;
    expression dimensions[MOST_DIMENSIONS];
    bool has_value;
    struct bound lowest, highest; /* of a trial's values; equal for a scalar */
    struct position position;
};

/* The option that gives a macro its value. Under the macro's own name, such as T, it would break
 * the headers that NVRTC reads first. */
struct macro {
    char option[sizeof "JITGEMM_" + LONGEST_WORD];
};

struct parameter {
    struct word name;
    struct macro macro;
    int values[MOST_VALUES];
    int value_count;
};

struct constant {
    struct macro macro; /* empty if the value depends on a size */
    expression value;
};

struct requirement {
    expression condition;
    struct position position;
    char objection[REJECTION_SIZE]; /* to what does not meet it */
};

/* A __global__ function, and how it is launched. */
struct entry_point {
    char function[FUNCTION_SIZE]; /* as C++ names it: with its namespace and template arguments */
    char name[FUNCTION_SIZE];     /* without them */
    expression grid[3], block[3], shared;
    struct position position; /* with no file until it is declared */
};

struct declarations {
    struct expressions expressions;
    struct argument arguments[MOST_ARGUMENTS];
    struct parameter parameters[MOST_PARAMETERS];
    struct constant constants[MOST_CONSTANTS];
    struct requirement requirements[MOST_REQUIREMENTS];
    int argument_count, parameter_count, constant_count, requirement_count;
    struct entry_point kernel, reference;
    expression flops;
    bool has_arithmetic, has_tolerance;
    enum arithmetic arithmetic;
    double tolerance;
    int budget;            /* 0 if none is given */
    char replacement[128]; /* the code that stands in place of the last statement */

    int sizes[MOST_SIZES]; /* the arguments that expressions name */
    int size_count;
};

/* They must be zeros before. */
void declarations_begin(struct declarations *declarations);

/* The cursor is after `#pragma jitgemm`. Its file's name must outlive the declarations. */
status declarations_add(struct declarations *declarations, struct cursor *cursor);

/* Checks that nothing is missing from that file, and finds the sizes. */
status declarations_finish(struct declarations *declarations, const char *file);

/* The list after `arguments`. */
status arguments_parse(struct declarations *declarations, struct cursor *cursor);

bool value_type_is_real(const struct value_type *type);
/* Whether a whole number is a value of a type that is not real. */
bool value_type_holds(const struct value_type *type, int64_t value);

#endif
