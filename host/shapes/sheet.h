/* Reads delimited text one row at a time. */
#ifndef HOST_SHAPES_SHEET_H
#define HOST_SHAPES_SHEET_H

#include "host/shapes/lines.h"

/* Starts zeroed, may be read into again and again, and is freed with row_free. */
struct row {
    char **cells; /* without the spaces around them */
    int count, capacity;
};

/* Reads the row that starts with `first`, and takes more lines while a quoted cell is open.
 * A blank line is a row of no cells. */
status sheet_read(struct lines *lines, struct line first, char delimiter, struct row *row);

void row_free(struct row *row);

#endif
