#include "host/kernel/expression.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "jit/numbers.h"

enum { DEEPEST = 32, HEAVIEST = 512 };

enum operation_code {
    NUMBER,
    SLOT,
    CHOOSE,
    OR,
    AND,
    BIT_OR,
    BIT_XOR,
    BIT_AND,
    EQUAL,
    UNEQUAL,
    LESS,
    AT_MOST,
    GREATER,
    AT_LEAST,
    SHIFT_LEFT,
    SHIFT_RIGHT,
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    REMAINDER,
    CEIL_DIV,
    MIN,
    MAX,
};

struct spelling {
    const char *text;
    enum operation_code code;
    int precedence;
};

/* A sign stands before those that it starts with. */
static const struct spelling signs[] = {
    {"||", OR, 1},          {"&&", AND, 2},       {"|", BIT_OR, 3},    {"^", BIT_XOR, 4},
    {"&", BIT_AND, 5},      {"==", EQUAL, 6},     {"!=", UNEQUAL, 6},  {"<<", SHIFT_LEFT, 8},
    {">>", SHIFT_RIGHT, 8}, {"<=", AT_MOST, 7},   {">=", AT_LEAST, 7}, {"<", LESS, 7},
    {">", GREATER, 7},      {"+", ADD, 9},        {"-", SUBTRACT, 9},  {"*", MULTIPLY, 10},
    {"/", DIVIDE, 10},      {"%", REMAINDER, 10},
};
static const struct spelling functions[] = {{"ceil_div", CEIL_DIV}, {"min", MIN}, {"max", MAX}};

static status add_term(struct expressions *all, struct position position, struct term term,
                       expression *added)
{
    term.weight = 1;
    for (int i = 0; i < COUNT_OF(term.operands); i++) {
        term.uses |= all->terms[term.operands[i]].uses;
        term.weight += all->terms[term.operands[i]].weight;
    }
    if (term.weight > HEAVIEST)
        return MISTAKE(position, "an expression has more than %d terms", HEAVIEST);
    if (all->term_count == MOST_TERMS)
        return MISTAKE(position, "the declarations have more than %d terms", MOST_TERMS);
    *added = (expression)++all->term_count;
    all->terms[*added] = term;
    return STATUS_OK;
}

static int find_name(const struct expressions *all, const struct word *word)
{
    int index = 0;
    while (index < all->name_count && strcmp(all->names[index].word.text, word->text) != 0)
        index++;
    return index;
}

status expression_name(struct expressions *all, struct position position, const struct word *word,
                       expression meaning)
{
    if (find_name(all, word) < all->name_count)
        return MISTAKE(position, "the name %s is taken", word->text);
    if (all->name_count == MOST_NAMES)
        return MISTAKE(position, "there are more than %d names", MOST_NAMES);
    all->names[all->name_count].word = *word;
    all->names[all->name_count++].meaning = meaning;
    return STATUS_OK;
}

status expression_name_slot(struct expressions *all, struct position position,
                            const struct word *word, int slot)
{
    expression meaning = 0;
    TRY(add_term(all, position, (struct term){slot, 1ULL << slot, .operation = SLOT}, &meaning));
    return expression_name(all, position, word, meaning);
}

struct parser {
    struct expressions *all;
    struct cursor *cursor;
    int depth;
};

static status combine(struct parser parser, enum operation_code code, expression left,
                      expression right, expression *parsed)
{
    return add_term(parser.all, parser.cursor->position,
                    (struct term){.operands = {left, right}, .operation = (uint8_t)code}, parsed);
}

static status parse_number(struct parser parser, expression *parsed)
{
    struct cursor *cursor = parser.cursor;
    char *end = NULL;
    errno = 0;
    int64_t value = strtoll(cursor->at, &end, 0);
    if (errno == ERANGE || is_word_character(*end) || (end[0] == '.' && end[1] != '.'))
        return cursor_lacks(cursor, "a whole number that fits in 64 bits");
    cursor->at = end;
    return add_term(parser.all, cursor->position, (struct term){.value = value}, parsed);
}

static status parse_name(struct parser parser, expression *parsed)
{
    struct word word;
    TRY(cursor_word(parser.cursor, &word));
    int index = find_name(parser.all, &word);
    if (index == parser.all->name_count)
        return MISTAKE(parser.cursor->position,
                       "%s is not declared above, by `arguments`, `tune` or `let`", word.text);
    *parsed = parser.all->names[index].meaning;
    return *parsed ? STATUS_OK
                   : MISTAKE(parser.cursor->position, "%s is not a whole number", word.text);
}

/* NOLINTBEGIN(misc-no-recursion): DEEPEST and HEAVIEST bound it. */
static status parse_choice(struct parser parser, expression *parsed);

static status parse_call(struct parser parser, enum operation_code code, expression *parsed)
{
    expression operands[2] = {0};
    for (int i = 0; i < 2; i++) {
        TRY(cursor_expect(parser.cursor, i ? "," : "("));
        TRY(parse_choice(parser, &operands[i]));
    }
    TRY(cursor_expect(parser.cursor, ")"));
    return combine(parser, code, operands[0], operands[1], parsed);
}

static status parse_operand(struct parser parser, expression *parsed)
{
    struct cursor *cursor = parser.cursor;
    if (++parser.depth > DEEPEST)
        return MISTAKE(cursor->position, "an expression is nested more than %d deep", DEEPEST);
    char next = cursor_peek(cursor);
    if (cursor_accept(cursor, "-") || cursor_accept(cursor, "!")) {
        /* The term that stands for none is the number 0. */
        TRY(parse_operand(parser, parsed));
        return combine(parser, next == '-' ? SUBTRACT : EQUAL, 0, *parsed, parsed);
    }
    if (cursor_accept(cursor, "(")) {
        TRY(parse_choice(parser, parsed));
        return cursor_expect(cursor, ")");
    }
    for (int i = 0; i < COUNT_OF(functions); i++)
        if (cursor_accept(cursor, functions[i].text))
            return parse_call(parser, functions[i].code, parsed);
    if (cursor_at_word(cursor))
        return parse_name(parser, parsed);
    return is_word_character(next) ? parse_number(parser, parsed)
                                   : cursor_lacks(cursor, "a number or a name");
}

static status parse_binary(struct parser parser, int lowest_precedence, expression *parsed)
{
    TRY(parse_operand(parser, parsed));
    for (;;) {
        struct cursor after = *parser.cursor;
        int i = 0;
        while (i < COUNT_OF(signs) && !cursor_accept(&after, signs[i].text))
            i++;
        if (i == COUNT_OF(signs) || signs[i].precedence < lowest_precedence)
            return STATUS_OK;
        *parser.cursor = after;
        expression right = 0;
        TRY(parse_binary(parser, signs[i].precedence + 1, &right));
        TRY(combine(parser, signs[i].code, *parsed, right, parsed));
    }
}

static status parse_choice(struct parser parser, expression *parsed)
{
    TRY(parse_binary(parser, 0, parsed));
    if (!cursor_accept(parser.cursor, "?"))
        return STATUS_OK;
    struct term choice = {.operands = {*parsed}, .operation = CHOOSE};
    parser.depth++;
    TRY(parse_choice(parser, &choice.operands[1]));
    TRY(cursor_expect(parser.cursor, ":"));
    TRY(parse_choice(parser, &choice.operands[2]));
    return add_term(parser.all, parser.cursor->position, choice, parsed);
}

status expression_parse(struct expressions *all, struct cursor *cursor, expression *parsed)
{
    return parse_choice((struct parser){all, cursor}, parsed);
}

static bool divide(enum operation_code code, int64_t a, int64_t b, int64_t *value)
{
    if (b == 0 || (a == INT64_MIN && b == -1))
        return false;
    *value = code == REMAINDER ? a % b : a / b;
    *value += code == CEIL_DIV && a % b != 0 && (a < 0) == (b < 0);
    return true;
}

static bool apply(enum operation_code code, int64_t a, int64_t b, int64_t *value)
{
    enum { WIDEST_SHIFT = 62 };
    const int64_t harmless[] = {
        [OR] = a || b,       [AND] = a && b,
        [BIT_OR] = a | b,    [BIT_XOR] = a ^ b,
        [BIT_AND] = a & b,   [EQUAL] = a == b,
        [UNEQUAL] = a != b,  [LESS] = a<b, [AT_MOST] = a <= b, [GREATER] = a> b,
        [AT_LEAST] = a >= b, [MIN] = min64(a, b),
        [MAX] = max64(a, b),
    };
    switch (code) {
    case ADD:
        return !__builtin_add_overflow(a, b, value);
    case SUBTRACT:
        return !__builtin_sub_overflow(a, b, value);
    case MULTIPLY:
        return !__builtin_mul_overflow(a, b, value);
    case SHIFT_LEFT:
        return b >= 0 && b <= WIDEST_SHIFT && !__builtin_mul_overflow(a, (int64_t)1 << b, value);
    case SHIFT_RIGHT:
        *value = b >= 0 && b <= WIDEST_SHIFT ? a >> b : 0;
        return b >= 0 && b <= WIDEST_SHIFT;
    case DIVIDE:
    case REMAINDER:
    case CEIL_DIV:
        return divide(code, a, b, value);
    default:
        *value = harmless[code];
        return true;
    }
}

bool expression_evaluate(const struct expressions *all, expression which,
                         const int64_t slots[MOST_SLOTS], int64_t *value)
{
    const struct term *term = &all->terms[which];
    if (term->operation == NUMBER || term->operation == SLOT) {
        *value = term->operation == SLOT ? slots[term->value] : term->value;
        return true;
    }
    int64_t left = 0;
    int64_t right = 0;
    if (!expression_evaluate(all, term->operands[0], slots, &left))
        return false;
    if (term->operation == CHOOSE)
        return expression_evaluate(all, term->operands[left ? 1 : 2], slots, value);
    bool decided = term->operation == (left ? OR : AND);
    return (decided || expression_evaluate(all, term->operands[1], slots, &right)) &&
           apply(term->operation, left, right, value);
}

bool expression_refutes(const struct expressions *all, expression condition,
                        const int64_t slots[MOST_SLOTS], uint64_t known, uint64_t fresh)
{
    const struct term *term = &all->terms[condition];
    int64_t holds = 0;
    if (term->operation == AND)
        return expression_refutes(all, term->operands[0], slots, known, fresh) ||
               expression_refutes(all, term->operands[1], slots, known, fresh);
    return (term->uses & fresh) && !(term->uses & ~known) &&
           !(expression_evaluate(all, condition, slots, &holds) && holds);
}
/* NOLINTEND(misc-no-recursion) */
