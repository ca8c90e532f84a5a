/* Reads the words of one `#pragma jitgemm` line. */
#ifndef HOST_KERNEL_CURSOR_H
#define HOST_KERNEL_CURSOR_H

#include <stdbool.h>

#include "jit/status.h"

/* -DJITGEMM_NAME=-2147483648 must fit in an option of a recipe. */
enum { LONGEST_WORD = 24 };

struct word {
    char text[LONGEST_WORD + 1];
};

struct position {
    const char *file;
    int line;
};

struct cursor {
    const char *at;
    struct position position;
};

/* Spelt as NVRTC spells its errors. */
__attribute__((format(printf, 2, 3))) void position_blame(struct position position,
                                                          const char *format, ...);
#define MISTAKE(position, ...) (position_blame(position, __VA_ARGS__), STATUS_MISTAKE)

bool is_word_character(char character);

/* Skips spaces, and returns the next character. */
char cursor_peek(struct cursor *cursor);

/* Moves past a sign or a whole word, if that is next. */
bool cursor_accept(struct cursor *cursor, const char *text);
status cursor_expect(struct cursor *cursor, const char *text);

/* The mistake that something else stands where `wanted` should. */
status cursor_lacks(struct cursor *cursor, const char *wanted);

bool cursor_at_word(struct cursor *cursor);
status cursor_word(struct cursor *cursor, struct word *word);

/* A decimal number, with any sign, fraction and exponent. If none is next, nothing is read. */
bool cursor_real(struct cursor *cursor, double *value);

#endif
