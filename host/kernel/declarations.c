#include "host/kernel/declarations.h"

#include <limits.h>
#include <strings.h>

#include "autotune/search.h"
#include "jit/numbers.h"
#include "jit/text.h"

void declarations_begin(struct declarations *declarations)
{
    const struct position nowhere = {""};
    struct expressions *all = &declarations->expressions;
    expression_name_slot(all, nowhere, &(struct word){"SM_COUNT"}, SLOT_SM_COUNT);
    expression_name_slot(all, nowhere, &(struct word){"CAPABILITY"}, SLOT_CAPABILITY);
}

static bool evaluate_constant(const struct declarations *declarations, expression which,
                              int64_t *value)
{
    static const int64_t unused[MOST_SLOTS];
    return !expression_uses(&declarations->expressions, which) &&
           expression_evaluate(&declarations->expressions, which, unused, value);
}

static status parse_int(struct declarations *declarations, struct cursor *cursor, int64_t *value)
{
    expression parsed = 0;
    struct cursor start = *cursor;
    int term_count = declarations->expressions.term_count;
    TRY(expression_parse(&declarations->expressions, cursor, &parsed));
    if (!evaluate_constant(declarations, parsed, value) || *value < INT_MIN || *value > INT_MAX)
        return cursor_lacks(&start, "a constant that fits in an int");
    declarations->expressions.term_count = term_count;
    return STATUS_OK;
}

static status add_value(struct parameter *parameter, struct position position, int value)
{
    for (int i = 0; i < parameter->value_count; i++)
        if (parameter->values[i] == value)
            return MISTAKE(position, "%s has the value %d twice", parameter->name.text, value);
    if (parameter->value_count == MOST_VALUES)
        return MISTAKE(position, "%s has more than %d values", parameter->name.text, MOST_VALUES);
    parameter->values[parameter->value_count++] = value;
    return STATUS_OK;
}

/* 4, or 1..8, or 32..256 step 32. */
static status parse_values(struct declarations *declarations, struct cursor *cursor,
                           struct parameter *parameter)
{
    int64_t first = 0;
    int64_t step = 1;
    TRY(parse_int(declarations, cursor, &first));
    int64_t last = first;
    if (cursor_accept(cursor, "..")) {
        TRY(parse_int(declarations, cursor, &last));
        if (cursor_accept(cursor, "step"))
            TRY(parse_int(declarations, cursor, &step));
    }
    if (last < first || step < 1)
        return MISTAKE(cursor->position, "a range of %s does not run upwards",
                       parameter->name.text);
    for (int64_t value = first; value <= last; value += step)
        TRY(add_value(parameter, cursor->position, (int)value));
    return STATUS_OK;
}

static void define_macro(struct declarations *declarations, struct word name, struct macro *macro)
{
    snprintf(macro->option, sizeof macro->option, "JITGEMM_%s", name.text);
    snprintf(declarations->replacement, sizeof declarations->replacement, "#define %s JITGEMM_%s",
             name.text, name.text);
}

static status parse_tune(struct declarations *declarations, struct cursor *cursor)
{
    int index = declarations->parameter_count;
    if (index == MOST_PARAMETERS)
        return MISTAKE(cursor->position, "there are more than %d parameters", MOST_PARAMETERS);
    struct parameter *parameter = &declarations->parameters[index];
    TRY(cursor_word(cursor, &parameter->name));
    TRY(cursor_expect(cursor, "="));
    do
        TRY(parse_values(declarations, cursor, parameter));
    while (cursor_accept(cursor, ","));
    declarations->parameter_count++;
    define_macro(declarations, parameter->name, &parameter->macro);
    return expression_name_slot(&declarations->expressions, cursor->position, &parameter->name,
                                SLOT_PARAMETERS + index);
}

static status parse_let(struct declarations *declarations, struct cursor *cursor)
{
    if (declarations->constant_count == MOST_CONSTANTS)
        return MISTAKE(cursor->position, "there are more than %d of `let`", MOST_CONSTANTS);
    struct constant *constant = &declarations->constants[declarations->constant_count++];
    struct word name;
    TRY(cursor_word(cursor, &name));
    TRY(cursor_expect(cursor, "="));
    TRY(expression_parse(&declarations->expressions, cursor, &constant->value));
    if (!(expression_uses(&declarations->expressions, constant->value) & USES_ARGUMENTS))
        define_macro(declarations, name, &constant->macro);
    return expression_name(&declarations->expressions, cursor->position, &name, constant->value);
}

static status parse_require(struct declarations *declarations, struct cursor *cursor)
{
    if (declarations->requirement_count == MOST_REQUIREMENTS)
        return MISTAKE(cursor->position, "there are more than %d of `require`", MOST_REQUIREMENTS);
    struct requirement *requirement =
        &declarations->requirements[declarations->requirement_count++];
    requirement->position = cursor->position;
    cursor_peek(cursor);
    snprintf(requirement->objection, sizeof requirement->objection, "%.40s(%d) requires %.90s",
             basename(cursor->position.file), cursor->position.line, cursor->at);
    return expression_parse(&declarations->expressions, cursor, &requirement->condition);
}

/* space::name<arguments>, which only the compiler needs to understand. */
static status parse_function(struct cursor *cursor, struct entry_point *entry)
{
    cursor_peek(cursor);
    const char *start = cursor->at;
    do {
        if (!cursor_at_word(cursor))
            return cursor_lacks(cursor, "the name of a __global__ function");
        const char *name = cursor->at;
        while (is_word_character(*cursor->at))
            cursor->at++;
        snprintf(entry->name, sizeof entry->name, "%.*s", (int)(cursor->at - name), name);
    } while (cursor_accept(cursor, "::"));
    for (int depth = cursor_accept(cursor, "<"); depth > 0; cursor->at++) {
        if (!*cursor->at)
            return cursor_lacks(cursor, "'>'");
        depth += (*cursor->at == '<') - (*cursor->at == '>');
    }
    if (cursor->at - start >= FUNCTION_SIZE)
        return MISTAKE(cursor->position, "the function's name is longer than %d characters",
                       FUNCTION_SIZE - 1);
    snprintf(entry->function, sizeof entry->function, "%.*s", (int)(cursor->at - start), start);
    return STATUS_OK;
}

static status parse_clause(struct declarations *declarations, struct cursor *cursor,
                           expression *values, int most)
{
    TRY(cursor_expect(cursor, "("));
    for (int i = 0; i == 0 || (i < most && cursor_accept(cursor, ",")); i++)
        TRY(expression_parse(&declarations->expressions, cursor, &values[i]));
    return cursor_expect(cursor, ")");
}

static status parse_entry(struct declarations *declarations, struct cursor *cursor,
                          struct entry_point *entry)
{
    if (entry->position.file)
        return MISTAKE(cursor->position, "%s(%d) has declared this already", entry->position.file,
                       entry->position.line);
    entry->position = cursor->position;
    TRY(parse_function(cursor, entry));
    for (;;) {
        if (!entry->grid[0] && cursor_accept(cursor, "grid"))
            TRY(parse_clause(declarations, cursor, entry->grid, 3));
        else if (!entry->block[0] && cursor_accept(cursor, "block"))
            TRY(parse_clause(declarations, cursor, entry->block, 3));
        else if (!entry->shared && cursor_accept(cursor, "shared"))
            TRY(parse_clause(declarations, cursor, &entry->shared, 1));
        else if (!entry->grid[0] || !entry->block[0])
            return cursor_lacks(cursor, entry->grid[0] ? "block(x, y, z)" : "grid(x, y, z)");
        else
            return STATUS_OK;
    }
}

static status parse_kernel(struct declarations *declarations, struct cursor *cursor)
{
    TRY(parse_entry(declarations, cursor, &declarations->kernel));
    if (strcmp(declarations->kernel.name, "reference") == 0)
        return MISTAKE(cursor->position, "only the reference may be named reference");
    return STATUS_OK;
}

static status parse_reference(struct declarations *declarations, struct cursor *cursor)
{
    struct entry_point *entry = &declarations->reference;
    TRY(parse_entry(declarations, cursor, entry));
    uint64_t uses = expression_uses(&declarations->expressions, entry->shared);
    for (int i = 0; i < 3; i++)
        uses |= expression_uses(&declarations->expressions, entry->grid[i]) |
                expression_uses(&declarations->expressions, entry->block[i]);
    if (uses & USES_PARAMETERS)
        return MISTAKE(cursor->position, "the reference's launch cannot depend on a parameter");
    return STATUS_OK;
}

static status parse_flops(struct declarations *declarations, struct cursor *cursor)
{
    static const struct {
        const char *word;
        enum arithmetic arithmetic;
    } kinds[] = {
        {"f16", ARITHMETIC_16_BIT},    {"bf16", ARITHMETIC_16_BIT}, {"tf32", ARITHMETIC_TF32},
        {"tf32x3", ARITHMETIC_TF32X3}, {"f32", ARITHMETIC_F32},     {"f64", ARITHMETIC_F64},
        {"e4m3", ARITHMETIC_FP8},      {"e5m2", ARITHMETIC_FP8},    {"i8", ARITHMETIC_I8}};
    TRY(expression_parse(&declarations->expressions, cursor, &declarations->flops));
    if (expression_uses(&declarations->expressions, declarations->flops) & ~USES_ARGUMENTS)
        return MISTAKE(cursor->position, "flops can depend only on the arguments");
    declarations->has_arithmetic = cursor_accept(cursor, "in");
    for (int i = 0; declarations->has_arithmetic && i < COUNT_OF(kinds); i++) {
        declarations->arithmetic = kinds[i].arithmetic;
        if (cursor_accept(cursor, kinds[i].word))
            return STATUS_OK;
    }
    return declarations->has_arithmetic
               ? cursor_lacks(cursor, "f16, bf16, tf32, tf32x3, f32, f64, e4m3, e5m2 or i8")
               : STATUS_OK;
}

static status parse_tolerance(struct declarations *declarations, struct cursor *cursor)
{
    struct cursor start = *cursor;
    declarations->has_tolerance = true;
    if (!cursor_real(cursor, &declarations->tolerance) || declarations->tolerance < 0 ||
        declarations->tolerance >= 1)
        return cursor_lacks(&start, "a number from 0 to below 1");
    return STATUS_OK;
}

static status parse_budget(struct declarations *declarations, struct cursor *cursor)
{
    int64_t budget = 0;
    TRY(parse_int(declarations, cursor, &budget));
    if (budget < 1 || budget > LARGEST_BUDGET)
        return MISTAKE(cursor->position, "a budget is from 1 to %d variants", LARGEST_BUDGET);
    declarations->budget = (int)budget;
    return STATUS_OK;
}

status declarations_add(struct declarations *declarations, struct cursor *cursor)
{
    static const struct {
        const char *word;
        status (*parse)(struct declarations *, struct cursor *);
    } statements[] = {
        {"arguments", arguments_parse},
        {"tune", parse_tune},
        {"let", parse_let},
        {"require", parse_require},
        {"kernel", parse_kernel},
        {"reference", parse_reference},
        {"flops", parse_flops},
        {"tolerance", parse_tolerance},
        {"budget", parse_budget},
    };
    char known[128] = "one of";
    declarations->replacement[0] = '\0';
    for (int i = 0; i < COUNT_OF(statements); i++) {
        text_append(known, sizeof known, "%s %s", i ? "," : "", statements[i].word);
        if (!cursor_accept(cursor, statements[i].word))
            continue;
        TRY(statements[i].parse(declarations, cursor));
        return cursor_peek(cursor) ? cursor_lacks(cursor, "the end of the line") : STATUS_OK;
    }
    return cursor_lacks(cursor, known);
}

static uint64_t named_slots(const struct declarations *declarations)
{
    const struct expressions *all = &declarations->expressions;
    uint64_t uses = expression_uses(all, declarations->flops);
    for (int i = 0; i < declarations->argument_count; i++) {
        const struct argument *argument = &declarations->arguments[i];
        uses |= expression_uses(all, argument->lowest.whole) |
                expression_uses(all, argument->highest.whole);
        for (int j = 0; j < MOST_DIMENSIONS; j++)
            uses |= expression_uses(all, argument->dimensions[j]);
    }
    for (int i = 0; i < declarations->requirement_count; i++)
        uses |= expression_uses(all, declarations->requirements[i].condition);
    const struct entry_point *entries[] = {&declarations->kernel, &declarations->reference};
    for (int i = 0; i < COUNT_OF(entries); i++)
        for (int axis = 0; axis < 3; axis++)
            uses |= expression_uses(all, entries[i]->grid[axis]) |
                    expression_uses(all, entries[i]->block[axis]) |
                    expression_uses(all, entries[i]->shared);
    return uses;
}

static status add_size(struct declarations *declarations, int index)
{
    const struct argument *size = &declarations->arguments[index];
    const char *name = size->name.text;
    int64_t usual = 0;
    if (size->has_value && (!evaluate_constant(declarations, size->lowest.whole, &usual) ||
                            usual < 1 || !value_type_holds(size->type, usual)))
        return MISTAKE(size->position,
                       "%s is a size, so its default must be a constant, from 1 to what a %s holds",
                       name, size->type->name);
    if (declarations->size_count == MOST_SIZES)
        return MISTAKE(size->position, "there are more than %d sizes", MOST_SIZES);
    /* A problem's text names its fields in any letter case, and JITGEMM_REPRODUCIBLE sets one. */
    bool taken = strcasecmp(name, "reproducible") == 0;
    for (int i = 0; i < declarations->size_count; i++)
        taken |= strcasecmp(declarations->arguments[declarations->sizes[i]].name.text, name) == 0;
    if (taken)
        return MISTAKE(size->position, "the name %s is taken, in some letter case", name);
    declarations->sizes[declarations->size_count++] = index;
    return STATUS_OK;
}

status declarations_finish(struct declarations *declarations, const char *file)
{
    const char *missing = !declarations->argument_count ? "arguments int n = 4096, out float y[n]"
                          : !declarations->kernel.position.file ? "kernel NAME grid(X) block(X)"
                          : !declarations->reference.position.file
                              ? "reference NAME grid(X) block(X)"
                              : NULL;
    if (missing)
        return MISTAKE(((struct position){file, 1}),
                       "the file needs a line like `#pragma jitgemm %s`", missing);
    uint64_t named = named_slots(declarations);
    bool has_output = false;
    for (int i = 0; i < declarations->argument_count; i++) {
        const struct argument *argument = &declarations->arguments[i];
        has_output |= argument->role == ROLE_OUT || argument->role == ROLE_INOUT;
        if (named >> i & 1)
            TRY(add_size(declarations, i));
        else if (argument->role == ROLE_SCALAR && !argument->has_value)
            return MISTAKE(argument->position, "%s needs a value to be tested with, as in %s = 1",
                           argument->name.text, argument->name.text);
    }
    if (!has_output)
        return MISTAKE(declarations->arguments[0].position,
                       "no array is out or inout, so there is nothing to check");
    return STATUS_OK;
}
