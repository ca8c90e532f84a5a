/* Reads a stream line by line, in bounded memory. Lines come as UTF-8 with no byte-order mark,
 * whichever of LF, CR LF and CR ends them. */
#ifndef HOST_SHAPES_LINES_H
#define HOST_SHAPES_LINES_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "jit/status.h"

enum { LONGEST_LINE = 1 << 20, LINES_WINDOW = 4 << 20 }; /* bytes */

/* A line, without its end. It lasts until the next is read. */
struct line {
    char *text; /* NULL after the last line; see line_string */
    size_t length;
    bool ended; /* false for a last line that may have been cut short */
};

struct lines {
    char *next, *end; /* the text that is in memory and unread. A NUL follows it */
    int64_t number;   /* of the line last read */
    bool had_nul;     /* such bytes are read as spaces */
    bool exhausted;   /* nothing follows `end` */
    struct source *source;
};

/* Reads the first LINES_WINDOW bytes. Close it even after a failure; that leaves the file open. */
status lines_open(FILE *file, struct lines *lines);
void lines_close(struct lines *lines);

status lines_read(struct lines *lines, struct line *line);

/* A copy that reads only what is in memory, and leaves the original where it is. */
static inline struct lines lines_ahead(const struct lines *lines)
{
    struct lines ahead = *lines;
    ahead.exhausted = true;
    return ahead;
}

/* Puts a NUL in place of the line's end, so not for a line that was read ahead. */
static inline char *line_string(struct line line)
{
    line.text[line.length] = '\0';
    return line.text;
}

#endif
