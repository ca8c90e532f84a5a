#include "host/kernel/lines.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "host/kernel/cursor.h"

void lines_normalise(char *text)
{
    static const char mark[] = "\xef\xbb\xbf";
    const char *from = text + (strncmp(text, mark, strlen(mark)) == 0 ? strlen(mark) : 0);
    for (; *from; from++) {
        size_t blanks = *from == '\\' ? strspn(from + 1, " \t") : 0;
        if (from[0] != '\r' || from[1] != '\n')
            *text++ = (char)(*from == '\r' ? '\n' : *from);
        if (from[blanks + 1] == '\r' || from[blanks + 1] == '\n')
            from += blanks;
    }
    *text = '\0';
}

static bool is_splice(const char *at)
{
    return at[0] == '\\' && at[1] == '\n';
}

static const char *after(const char *at, const char *closing)
{
    const char *end = strstr(at, closing);
    return end ? end + strlen(closing) : at + strlen(at);
}

/* Returns `at` if no comment starts there. */
static const char *skip_comment(const char *at)
{
    if (at[0] == '/' && at[1] == '*')
        return after(at + 2, "*/");
    if (at[0] == '/' && at[1] == '/')
        while (*at && *at != '\n')
            at += is_splice(at) ? 2 : 1;
    return at;
}

static const char *skip_literal(const char *at)
{
    char quote = *at++;
    while (*at && *at != quote && *at != '\n')
        at += at[0] == '\\' && at[1] ? 2 : 1;
    return at + (*at == quote);
}

/* A literal, a word or number, or else one character. */
static const char *skip_token(const char *at)
{
    enum { LONGEST_DELIMITER = 16 };
    if (*at == '"' || *at == '\'')
        return skip_literal(at);
    if (!is_word_character(*at))
        return at + 1;
    bool is_number = *at <= '9';
    while (is_word_character(*at) || (is_number && *at == '\''))
        at++;
    if (at[-1] != 'R' || *at != '"')
        return at;
    const char *opening = memchr(at, '(', strnlen(at, LONGEST_DELIMITER + 2));
    if (!opening)
        return at;
    char closing[LONGEST_DELIMITER + 3];
    snprintf(closing, sizeof closing, ")%.*s\"", (int)(opening - at - 1), at + 1);
    return after(opening, closing);
}

const char *lines_next_directive(const char *at)
{
    for (bool starts_line = true; *at && (*at != '#' || !starts_line);) {
        const char *next = is_splice(at) ? at + 2 : skip_comment(at);
        if (next == at) {
            starts_line = *at == '\n' || (starts_line && strchr(" \t\v\f", *at));
            next = skip_token(at);
        }
        at = next;
    }
    return at;
}

const char *lines_read_directive(const char *at, char *copy)
{
    /* Text copied from a web page has these. */
    static const char no_break_space[] = "\xc2\xa0";
    while (*at && *at != '\n') {
        const char *next = skip_comment(at);
        if (is_splice(at)) {
            next = at + 2;
        } else if (next != at) {
            *copy++ = ' ';
        } else if (strncmp(at, no_break_space, strlen(no_break_space)) == 0) {
            next = at + strlen(no_break_space);
            *copy++ = ' ';
        } else {
            next = skip_token(at);
            copy = mempcpy(copy, at, (size_t)(next - at));
        }
        at = next;
    }
    *copy = '\0';
    return at;
}

int lines_count(const char *start, const char *end)
{
    int count = 0;
    for (; start < end; start++)
        count += *start == '\n';
    return count;
}
