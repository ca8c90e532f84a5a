/* Finds the preprocessor's lines in C++ text. */
#ifndef HOST_KERNEL_LINES_H
#define HOST_KERNEL_LINES_H

#include <stddef.h>

/* Removes a byte order mark, and blanks between a backslash and its line's end. Leaves one kind of
 * line end. */
void lines_normalise(char *text);

/* The next # that starts a line, outside comments and literals, or else the text's end. `at` is at
 * the start or the end of a line. */
const char *lines_next_directive(const char *at);

/* Copies the directive at `at` as one line with no comments, and returns where it ends. `copy` has
 * room for the rest of the text. */
const char *lines_read_directive(const char *at, char *copy);

int lines_count(const char *start, const char *end);

#endif
