/* Reads delimited text one row at a time, and knows on which line each row starts. */
#ifndef TOOLS_CLI_SHEET_H
#define TOOLS_CLI_SHEET_H

#include "jit/status.h"

/* A position in NUL-terminated text. Copy it to look ahead. */
struct sheet {
    const char *next;
    int line;
    char delimiter;
};

/* Starts zeroed, may be read into again and again, and is freed with row_free. */
struct row {
    char **cells; /* without the spaces around them */
    int count;
    int line;
};

/* A blank line is a row of no cells. */
status sheet_read(struct sheet *sheet, struct row *row);
void sheet_skip_line(struct sheet *sheet);

void row_free(struct row *row);

#endif
