/* PTX and SASS as text. What is returned is for the caller to free, and NULL if out of memory. */
#ifndef TOOLS_INSPECT_LISTING_H
#define TOOLS_INSPECT_LISTING_H

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum language { LANGUAGE_PTX, LANGUAGE_SASS };

static inline bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

/* `line` has no line end. */
typedef void line_filter(const char *line, FILE *out, void *user);

/* All that the filter writes for the text's lines. A NULL text gives NULL. */
char *listing_filter(const char *text, line_filter *filter, void *user);

/* Without the code of the module's other kernels. */
char *listing_of_kernel(const char *text, enum language language, const char *kernel);

/* Without what one more instruction would change all the way down: addresses, and the numbers of
 * registers and labels. Comments go too. */
char *listing_unnumbered(const char *text);

/* The length of the register's name that starts here, or 0. */
size_t listing_register_length(const char *at);

/* What follows the address on a line of SASS that holds an instruction; else NULL. */
const char *listing_sass_statement(const char *line);

/* Skips a statement's blanks, braces, labels and predicate. `length` is 0 if no opcode follows. */
const char *listing_opcode(const char *statement, size_t *length);

#endif
