#include "tools/cli/sheet.h"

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
    char **cells = realloc(row->cells, (size_t)(row->count + 1) * sizeof *cells);
    char *cell = cells ? copy_trimmed(text, size) : NULL;
    if (cells)
        row->cells = cells;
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

/* Steps over one byte, or over CR LF, and says whether that ended a line. */
static bool advance(struct sheet *sheet)
{
    char byte = *sheet->next++;
    if (byte == '\r' && *sheet->next == '\n')
        sheet->next++;
    bool newline = byte == '\r' || byte == '\n';
    sheet->line += newline;
    return newline;
}

void sheet_skip_line(struct sheet *sheet)
{
    while (*sheet->next && !advance(sheet))
        continue;
}

status sheet_read(struct sheet *sheet, struct row *row)
{
    row_free(row);
    row->line = sheet->line;

    /* Strict, because a lone quote would otherwise swallow the rows after it. */
    struct csv_parser parser;
    if (csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL) != 0)
        return FAIL_MEMORY();
    csv_set_delim(&parser, (unsigned char)sheet->delimiter);
    struct filling filling = {.row = row};
    while (*sheet->next && !filling.ended) {
        /* A cell of several lines is the same text whichever way the file ends them. */
        const char *byte = *sheet->next == '\r' ? "\n" : sheet->next;
        if (csv_parse(&parser, byte, 1, add_cell, end_row, &filling) != 1)
            break;
        advance(sheet);
    }
    if (!filling.ended && csv_error(&parser) == CSV_SUCCESS)
        csv_fini(&parser, add_cell, end_row, &filling);
    int error = csv_error(&parser);
    csv_free(&parser);

    if (error == CSV_EPARSE)
        return FAIL(STATUS_INVALID, "a quotation mark is out of place or never closed");
    return error != CSV_SUCCESS || filling.out_of_memory ? FAIL_MEMORY() : STATUS_OK;
}

void row_free(struct row *row)
{
    for (int i = 0; i < row->count; i++)
        free(row->cells[i]);
    free(row->cells);
    *row = (struct row){0};
}
