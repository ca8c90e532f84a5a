#include "autotune/quoting.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char escaped[] = "\\\"\n\t'";
static const char letters[] = "\\\"nt'";

void quoting_write(const char *text, char quoted[QUOTED_SIZE])
{
    *quoted++ = '"';
    for (; *text; text++) {
        unsigned char byte = (unsigned char)*text;
        const char *special = strchr(escaped, byte);
        if (special && byte != '\'')
            quoted += sprintf(quoted, "\\%c", letters[special - escaped]);
        else if (special || byte < ' ' || byte > '~')
            quoted += sprintf(quoted, "\\x%02x", byte);
        else
            *quoted++ = *text;
    }
    *quoted++ = '"';
    *quoted = '\0';
}

/* `*at` points just after a backslash. Returns 0 if no escape follows. */
static char read_escape(const char **at)
{
    const char *from = *at;
    if (from[0] == 'x' && isxdigit((unsigned char)from[1]) && isxdigit((unsigned char)from[2])) {
        const char digits[] = {from[1], from[2], '\0'};
        *at += 3;
        return (char)strtol(digits, NULL, 16);
    }
    const char *letter = strchr(letters, from[0]);
    if (!letter)
        return 0;
    *at += 1;
    return escaped[letter - letters];
}

status quoting_read(const char *name, const char **at, char text[LONGEST_TEXT + 1])
{
    const char *next = *at;
    char quote = *next++;
    int length = 0;
    while (*next != quote) {
        char character = *next++;
        if (!character)
            return FAIL(STATUS_INVALID, "%s lacks its closing %c", name, quote);
        if (character == '\\')
            character = read_escape(&next);
        if (!character)
            return FAIL(STATUS_INVALID,
                        "%s has a bad escape: write \\\\, \\\", \\', \\n, \\t, or \\x01 to \\xff",
                        name);
        if (length == LONGEST_TEXT)
            return FAIL(STATUS_INVALID, "%s is longer than %d bytes", name, LONGEST_TEXT);
        text[length++] = character;
    }
    text[length] = '\0';
    *at = next + 1;
    return STATUS_OK;
}
