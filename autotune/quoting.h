/* How a text is written within a problem: "between quotes", with the escapes \\ \" \' \n \t and
 * \xHH. What is written is printable ASCII with no single quote, and so is safe in JSON and in a
 * shell's single quotes. Either kind of quote is read. */
#ifndef AUTOTUNE_QUOTING_H
#define AUTOTUNE_QUOTING_H

#include <stdbool.h>

#include "autotune/texts.h"

enum { QUOTED_SIZE = 4 * LONGEST_TEXT + 3 };

static inline bool is_quote(char character)
{
    return character == '"' || character == '\'';
}

void quoting_write(const char *text, char quoted[QUOTED_SIZE]);

/* `*at` points at an opening quote, and is moved past the closing one. `name` is for the message.
 */
status quoting_read(const char *name, const char **at, char text[LONGEST_TEXT + 1]);

#endif
