/* C's integer expressions, as the declarations of a kernel file use them. */
#ifndef HOST_KERNEL_EXPRESSION_H
#define HOST_KERNEL_EXPRESSION_H

#include <stdint.h>

#include "host/kernel/cursor.h"

enum { MOST_SLOTS = 64, MOST_NAMES = 80, MOST_TERMS = 1024 };

/* An index into the terms. 0 stands for none. */
typedef int16_t expression;

struct term {
    int64_t value; /* a number, or a slot's index */
    uint64_t uses; /* a bit for each slot that it depends on */
    expression operands[3];
    uint8_t operation;
    int weight; /* how many terms an evaluation may visit */
};

/* Starts as zeros. */
struct expressions {
    struct term terms[1 + MOST_TERMS];
    int term_count;
    struct {
        struct word word;
        expression meaning;
    } names[MOST_NAMES];
    int name_count;
};

/* Gives a new name a meaning. With none, the name is taken but no expression may use it. */
status expression_name(struct expressions *all, struct position position, const struct word *word,
                       expression meaning);

/* The same for a value that is given to each evaluation. */
status expression_name_slot(struct expressions *all, struct position position,
                            const struct word *word, int slot);

/* Reads as far as the expression goes. */
status expression_parse(struct expressions *all, struct cursor *cursor, expression *parsed);

static inline uint64_t expression_uses(const struct expressions *all, expression which)
{
    return all->terms[which].uses;
}

/* False if it divides by zero or overflows 64 bits. */
bool expression_evaluate(const struct expressions *all, expression which,
                         const int64_t slots[MOST_SLOTS], int64_t *value);

/* Whether the condition fails, by a part between its && that names only the `known` slots and some
 * of the `fresh` ones. */
bool expression_refutes(const struct expressions *all, expression condition,
                        const int64_t slots[MOST_SLOTS], uint64_t known, uint64_t fresh);

#endif
