/* #pragma jitgemm arguments int n = 4096, float a = 2, in float x[n] = 0..1, inout float y[n] */
#include "host/kernel/declarations.h"
#include "jit/numbers.h"
#include "jit/text.h"
#include "kernels_src/kernel/trial.h"

static const struct value_type types[] = {
    {"float", TRIAL_F32, 4},
    {"double", TRIAL_F64, 8},
    {"half", TRIAL_F16, 2},
    {"__half", TRIAL_F16, 2},
    {"f16", TRIAL_F16, 2},
    {"bf16", TRIAL_BF16, 2},
    {"nv_bfloat16", TRIAL_BF16, 2},
    {"__nv_bfloat16", TRIAL_BF16, 2},
    {"signed char", TRIAL_SIGNED, 1},
    {"int8_t", TRIAL_SIGNED, 1},
    {"short", TRIAL_SIGNED, 2},
    {"int16_t", TRIAL_SIGNED, 2},
    {"int", TRIAL_SIGNED, 4},
    {"int32_t", TRIAL_SIGNED, 4},
    {"long", TRIAL_SIGNED, 8},
    {"long long", TRIAL_SIGNED, 8},
    {"int64_t", TRIAL_SIGNED, 8},
    {"unsigned char", TRIAL_UNSIGNED, 1},
    {"uint8_t", TRIAL_UNSIGNED, 1},
    {"unsigned short", TRIAL_UNSIGNED, 2},
    {"uint16_t", TRIAL_UNSIGNED, 2},
    {"unsigned", TRIAL_UNSIGNED, 4},
    {"unsigned int", TRIAL_UNSIGNED, 4},
    {"uint32_t", TRIAL_UNSIGNED, 4},
    {"unsigned long", TRIAL_UNSIGNED, 8},
    {"unsigned long long", TRIAL_UNSIGNED, 8},
    {"uint64_t", TRIAL_UNSIGNED, 8},
    {"size_t", TRIAL_UNSIGNED, 8},
};

bool value_type_is_real(const struct value_type *type)
{
    return type->kind < TRIAL_SIGNED;
}

bool value_type_holds(const struct value_type *type, int64_t value)
{
    if (type->kind == TRIAL_UNSIGNED && value < 0)
        return false;
    if (type->bytes == sizeof value)
        return true;
    int64_t limit = (int64_t)1 << (8 * type->bytes - (type->kind == TRIAL_SIGNED));
    return value >= -limit && value < limit;
}

static enum role parse_role(struct cursor *cursor)
{
    static const char *const words[] = {
        [ROLE_IN] = "in", [ROLE_OUT] = "out", [ROLE_INOUT] = "inout", [ROLE_SCRATCH] = "scratch"};
    for (int role = ROLE_IN; role < COUNT_OF(words); role++)
        if (cursor_accept(cursor, words[role]))
            return (enum role)role;
    return ROLE_SCALAR;
}

/* Of several words, the last is the name and the others are the type. */
static status parse_head(struct cursor *cursor, struct argument *argument)
{
    *argument = (struct argument){.role = parse_role(cursor), .position = cursor->position};
    char type[4 * LONGEST_WORD] = "";
    cursor_accept(cursor, "const");
    TRY(cursor_word(cursor, &argument->name));
    while (cursor_at_word(cursor)) {
        text_append(type, sizeof type, "%s%s", type[0] ? " " : "", argument->name.text);
        TRY(cursor_word(cursor, &argument->name));
    }
    if (cursor_peek(cursor) == '*' || (argument->role != ROLE_SCALAR) != (*cursor->at == '['))
        return MISTAKE(cursor->position, "an array is written with in, out, inout or scratch and "
                                         "its length, as in `in float x[n]`");
    if (!type[0])
        return MISTAKE(cursor->position, "'%s' needs both a type and a name", argument->name.text);
    for (int i = 0; i < COUNT_OF(types); i++)
        if (strcmp(types[i].name, type) == 0)
            argument->type = &types[i];
    if (!argument->type)
        return MISTAKE(cursor->position,
                       "%s has the type '%s': use float, double, half, bf16, int, unsigned, size_t "
                       "or one of int8_t to uint64_t",
                       argument->name.text, type);
    if (argument->role == ROLE_SCALAR && value_type_is_real(argument->type) &&
        argument->type->bytes == 2)
        return MISTAKE(cursor->position, "the scalar %s cannot be a %s: pass a float",
                       argument->name.text, type);
    return STATUS_OK;
}

static status parse_size_expression(struct declarations *declarations, struct cursor *cursor,
                                    expression *parsed)
{
    TRY(expression_parse(&declarations->expressions, cursor, parsed));
    if (expression_uses(&declarations->expressions, *parsed) & ~USES_ARGUMENTS)
        return MISTAKE(cursor->position, "all variants and GPUs get the same arguments, so those "
                                         "cannot name a parameter, SM_COUNT or CAPABILITY");
    return STATUS_OK;
}

static status parse_bound(struct declarations *declarations, struct cursor *cursor,
                          const struct argument *argument, struct bound *bound)
{
    struct cursor after = *cursor;
    if (value_type_is_real(argument->type) && cursor_real(&after, &bound->real) &&
        strchr(",.", cursor_peek(&after))) {
        *cursor = after;
        return STATUS_OK;
    }
    return parse_size_expression(declarations, cursor, &bound->whole);
}

static status parse_tail(struct declarations *declarations, struct cursor *cursor,
                         struct argument *argument)
{
    for (int i = 0; cursor_accept(cursor, "["); i++) {
        if (i == MOST_DIMENSIONS)
            return MISTAKE(cursor->position, "%s has more than %d dimensions", argument->name.text,
                           MOST_DIMENSIONS);
        TRY(parse_size_expression(declarations, cursor, &argument->dimensions[i]));
        TRY(cursor_expect(cursor, "]"));
    }
    argument->has_value = cursor_accept(cursor, "=");
    if (!argument->has_value)
        return STATUS_OK;
    if (argument->role == ROLE_OUT || argument->role == ROLE_SCRATCH)
        return MISTAKE(cursor->position, "%s starts poisoned: to give it values, make it inout",
                       argument->name.text);
    TRY(parse_bound(declarations, cursor, argument, &argument->lowest));
    argument->highest = argument->lowest;
    if (argument->role == ROLE_SCALAR || !cursor_accept(cursor, ".."))
        return STATUS_OK;
    argument->highest = (struct bound){0};
    return parse_bound(declarations, cursor, argument, &argument->highest);
}

static status add_head(struct declarations *declarations, struct cursor *cursor)
{
    int index = declarations->argument_count;
    if (index == MOST_ARGUMENTS)
        return MISTAKE(cursor->position, "there are more than %d arguments", MOST_ARGUMENTS);
    struct argument *argument = &declarations->arguments[index];
    struct expressions *all = &declarations->expressions;
    TRY(parse_head(cursor, argument));
    declarations->argument_count++;
    if (argument->role == ROLE_SCALAR && !value_type_is_real(argument->type))
        return expression_name_slot(all, cursor->position, &argument->name, index);
    return expression_name(all, cursor->position, &argument->name, 0);
}

static void skip_tail(struct cursor *cursor)
{
    for (int depth = 0; *cursor->at && (*cursor->at != ',' || depth > 0); cursor->at++)
        depth += (*cursor->at == '(') - (*cursor->at == ')');
}

/* The names are read first, because an array may stand before its size. */
status arguments_parse(struct declarations *declarations, struct cursor *cursor)
{
    if (declarations->argument_count > 0)
        return MISTAKE(cursor->position, "`arguments` is given twice: continue a line with \\");
    const char *tails[MOST_ARGUMENTS] = {0};
    do {
        TRY(add_head(declarations, cursor));
        tails[declarations->argument_count - 1] = cursor->at;
        skip_tail(cursor);
    } while (cursor_accept(cursor, ","));

    for (int i = 0; i < declarations->argument_count; i++) {
        struct cursor tail = {tails[i], cursor->position};
        TRY(parse_tail(declarations, &tail, &declarations->arguments[i]));
        if (cursor_peek(&tail))
            TRY(cursor_expect(&tail, ","));
    }
    return STATUS_OK;
}
