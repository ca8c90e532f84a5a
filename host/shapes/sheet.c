#include "host/shapes/sheet.h"

#include <csv.h>
#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

struct filling {
    struct row *row;
    bool ended, out_of_memory;
};

/* How many bytes of space start the text. Cells pasted from web pages have no-break spaces. */
static size_t space_at(const char *text, size_t size)
{
    if (size >= 2 && memcmp(text, "\xc2\xa0", 2) == 0)
        return 2;
    return isspace((unsigned char)text[0]) ? 1 : 0;
}

static char *copy_trimmed(const char *text, size_t size)
{
    size_t start = 0;
    size_t end = 0;
    for (size_t at = 0; at < size;) {
        size_t space = space_at(text + at, size - at);
        if (!space && end == 0)
            start = at;
        at += space ? space : 1;
        if (!space)
            end = at;
    }
    return end ? strndup(text + start, end - start) : strdup("");
}

static void add_cell(void *text, size_t size, void *user)
{
    struct filling *filling = user;
    struct row *row = filling->row;
    if (row->count == row->capacity) {
        int capacity = 2 * row->capacity + 8;
        char **cells = realloc(row->cells, (size_t)capacity * sizeof *cells);
        if (cells)
            *row = (struct row){cells, row->count, capacity};
    }
    char *cell = row->count < row->capacity ? copy_trimmed(text, size) : NULL;
    if (cell)
        row->cells[row->count++] = cell;
    else
        filling->out_of_memory = true;
}

static void end_row(int terminator, void *user)
{
    (void)terminator;
    ((struct filling *)user)->ended = true;
}

static status parse_row(struct csv_parser *parser, struct lines *lines, struct line line,
                        struct filling *filling)
{
    for (size_t size = 0; line.text && (size += line.length + 1) <= LONGEST_LINE + 1;) {
        if (csv_parse(parser, line.text, line.length, add_cell, end_row, filling) != line.length ||
            csv_parse(parser, "\n", 1, add_cell, end_row, filling) != 1)
            break;
        if (filling->ended)
            return filling->out_of_memory ? FAIL_MEMORY() : STATUS_OK;
        TRY(lines_read(lines, &line));
    }
    if (csv_error(parser) == CSV_ENOMEM)
        return FAIL_MEMORY();
    return FAIL(STATUS_INVALID, "a quotation mark is out of place or never closed");
}

status sheet_read(struct lines *lines, struct line first, char delimiter, struct row *row)
{
    row_free(row);
    /* Strict, because a lone quote would otherwise swallow the rows after it. */
    struct csv_parser parser;
    if (csv_init(&parser, CSV_STRICT | CSV_REPALL_NL) != 0)
        return FAIL_MEMORY();
    csv_set_delim(&parser, (unsigned char)delimiter);
    status outcome = parse_row(&parser, lines, first, &(struct filling){.row = row});
    csv_free(&parser);
    return outcome;
}

void row_free(struct row *row)
{
    for (int i = 0; i < row->count; i++)
        free(row->cells[i]);
    free(row->cells);
    *row = (struct row){0};
}
