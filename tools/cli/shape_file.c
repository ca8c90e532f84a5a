#include "tools/cli/shape_file.h"

#include <ctype.h>
#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "host/operations.h"
#include "jit/text.h"
#include "tools/cli/output.h"
#include "tools/cli/sheet.h"
#include "tools/cli/workload.h"

enum { NO_COLUMN = -1, GROUP_SLOT = PROBLEM_FIELDS, SLOTS };
enum { IGNORED_SIZE = 512, SHOWN_NAME_SIZE = 48 };

static const char digits[] = "0123456789";

struct header {
    const struct operation *operation;
    int columns[SLOTS]; /* of each field, and of the group */
    int width;
};

struct reader {
    struct sheet sheet;
    struct row row;
    struct header header;
    int shapes;
    char ignored[IGNORED_SIZE]; /* the names of unknown columns, quoted */
    shape_visitor *visit;
    void *user;
};

static bool names_every_size(const struct row *row, const struct operation *operation)
{
    for (int field = 0; field < operation->field_count; field++) {
        bool needed = operation->fields[field].kind == FIELD_SIZE;
        for (int i = 0; i < row->count && needed; i++)
            needed = pattern_field(operation, row->cells[i]) != field;
        if (needed)
            return false;
    }
    return true;
}

/* The operation whose header this row is; NULL for any other row. */
static const struct operation *operation_of(const struct row *row)
{
    for (int i = 0; operations[i]; i++)
        if (names_every_size(row, operations[i]))
            return operations[i];
    return NULL;
}

/* Passes over titles, and takes the delimiter that makes a line a header. */
static bool find_header(struct sheet *sheet, struct row *row)
{
    for (; *sheet->next; sheet_skip_line(sheet)) {
        for (const char *delimiter = ",;\t|"; *delimiter; delimiter++) {
            sheet->delimiter = *delimiter;
            struct sheet ahead = *sheet;
            if (sheet_read(&ahead, row) == STATUS_OK && operation_of(row))
                return true;
        }
    }
    return false;
}

/* A misspelt column would otherwise give other problems unnoticed. */
static void list_ignored(struct reader *reader, const char *name)
{
    char quoted[SHOWN_NAME_SIZE + 3];
    snprintf(quoted, sizeof quoted, "'%.*s'", SHOWN_NAME_SIZE, name);
    for (char *byte = quoted; *byte; byte++)
        if (iscntrl((unsigned char)*byte))
            *byte = ' ';
    if (name[0] && !strstr(reader->ignored, quoted))
        text_append(reader->ignored, sizeof reader->ignored, "%s%s", reader->ignored[0] ? ", " : "",
                    quoted);
}

static status read_header(struct reader *reader, const struct operation *operation)
{
    const struct row *row = &reader->row;
    struct header *header = &reader->header;
    *header = (struct header){.operation = operation, .width = row->count};
    for (int slot = 0; slot < SLOTS; slot++)
        header->columns[slot] = NO_COLUMN;
    for (int i = 0; i < row->count; i++) {
        const char *name = row->cells[i];
        int slot = strcasecmp(name, "group") == 0 ? GROUP_SLOT : pattern_field(operation, name);
        if (slot < 0) {
            list_ignored(reader, name);
            continue;
        }
        if (header->columns[slot] != NO_COLUMN)
            return FAIL(STATUS_INVALID, "two columns are named %s", name);
        header->columns[slot] = i;
    }
    return STATUS_OK;
}

/* NULL if the column is absent or the cell empty. */
static char *cell_at(const struct row *row, int column)
{
    return column != NO_COLUMN && column < row->count && row->cells[column][0] ? row->cells[column]
                                                                               : NULL;
}

/* Spreadsheets write 4096 as 4096.0, 4,096 or 4.096. Only the first is safe to read: the others may
 * as well be a list or a fraction. */
static status tidy_number(const struct field *field, char *cell)
{
    size_t whole = strspn(cell, digits);
    if (whole > 0 && (cell[whole] == '.' || cell[whole] == ',')) {
        const char *rest = cell + whole + 1;
        bool like_thousands =
            whole <= 3 && strspn(rest, digits) == 3 && !isalpha((unsigned char)rest[3]);
        if (like_thousands && field->kind != FIELD_FLAG)
            return FAIL(STATUS_INVALID,
                        "%s is '%s', which is ambiguous: write a whole number with no separator",
                        field->name, cell);
        if (!rest[strspn(rest, "0")])
            cell[whole] = '\0';
    }
    if (strchr(cell, ','))
        return FAIL(STATUS_INVALID,
                    "%s is '%s', which is ambiguous: write one number or range, with no comma",
                    field->name, cell);
    return STATUS_OK;
}

static status check_group(const char *group)
{
    /* Sums of sizes are a valid problem, and a huge one. */
    if (strcasecmp(group, "total") == 0 || strcasecmp(group, "sum") == 0)
        return FAIL(STATUS_INVALID, "'%s' looks like a row of sums: delete it, or rename its group",
                    group);
    if (strlen(group) >= GROUP_SIZE)
        return FAIL(STATUS_INVALID, "the group's name is longer than %d bytes", GROUP_SIZE - 1);
    /* The name goes into tables, JSON and SVG. */
    for (const char *byte = group; *byte; byte++)
        if (iscntrl((unsigned char)*byte))
            return FAIL(STATUS_INVALID, "the group's name has a line break or control character");
    json_t *utf8 = json_string(group);
    if (!utf8)
        return FAIL(STATUS_INVALID, "the group's name is not UTF-8: save the file as CSV UTF-8");
    json_decref(utf8);
    return STATUS_OK;
}

static status read_shape(struct reader *reader)
{
    const struct row *row = &reader->row;
    const struct header *header = &reader->header;
    for (int i = header->width; i < row->count; i++)
        if (cell_at(row, i))
            return FAIL(STATUS_INVALID,
                        "the row has %d cells but the header has %d: write numbers with no "
                        "separator, and quote text that has a '%c'",
                        row->count, header->width, reader->sheet.delimiter);

    struct pattern pattern;
    pattern_init(&pattern, header->operation);
    for (int i = 0; i < header->operation->field_count; i++) {
        const struct field *field = &header->operation->fields[i];
        char *cell = cell_at(row, header->columns[i]);
        if (!cell && field->kind == FIELD_SIZE)
            return FAIL(STATUS_INVALID, "the row has no %s", field->name);
        if (!cell)
            continue;
        if (field->kind != FIELD_WORD && field->kind != FIELD_TEXT)
            TRY(tidy_number(field, cell));
        TRY(pattern_set(&pattern, i, cell));
    }
    const char *group = cell_at(row, header->columns[GROUP_SLOT]);
    group = group ? group : "";
    TRY(check_group(group));
    reader->shapes++;
    return reader->visit(&pattern, group, reader->user);
}

static bool is_blank(const struct row *row)
{
    for (int i = 0; i < row->count; i++)
        if (cell_at(row, i))
            return false;
    return true;
}

static status read_row(struct reader *reader)
{
    /* The space tells a comment from a cell such as #N/A. */
    if (reader->header.operation && strncmp(reader->sheet.next, "# ", 2) == 0) {
        sheet_skip_line(&reader->sheet);
        return STATUS_OK;
    }
    TRY(sheet_read(&reader->sheet, &reader->row));
    /* Files that were joined have a header each. */
    const struct operation *operation = operation_of(&reader->row);
    if (operation)
        return read_header(reader, operation);
    return !reader->header.operation || is_blank(&reader->row) ? STATUS_OK : read_shape(reader);
}

static status read_rows(struct reader *reader, const char *name)
{
    if (!find_header(&reader->sheet, &reader->row))
        return FAIL(STATUS_INVALID, "%s has no header: a line must name the columns, as m,n,k does",
                    name);
    while (*reader->sheet.next) {
        status outcome = read_row(reader);
        if (outcome != STATUS_OK)
            return FAIL(outcome, "%s:%d: %s", name, reader->row.line, failure_text());
    }
    if (reader->ignored[0])
        output_note("%s: ignoring these columns: %s", name, reader->ignored);
    return reader->shapes ? STATUS_OK : FAIL(STATUS_INVALID, "%s has a header but no rows", name);
}

/* Text has no NUL, so reading up to one reads it all. */
static status read_text(FILE *file, const char *name, char **text)
{
    size_t capacity = 0;
    ssize_t size = getdelim(text, &capacity, '\0', file);
    if (size < 0 && feof(file))
        return FAIL(STATUS_INVALID, "%s is empty", name);
    if (size < 0 || ferror(file))
        return FAIL(STATUS_INVALID, "cannot read %s: %s", name, strerror(errno));
    if ((*text)[size - 1] == '\0')
        return FAIL(STATUS_INVALID, "%s is a workbook, UTF-16 or binary: save it as CSV UTF-8",
                    name);
    return STATUS_OK;
}

status shape_file_read(FILE *file, const char *name, shape_visitor *visit, void *user)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    char *text = NULL;
    status outcome = read_text(file, name, &text);
    if (outcome == STATUS_OK) {
        struct reader reader = {.sheet = {.next = text, .line = 1}, .visit = visit, .user = user};
        if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
            reader.sheet.next += strlen(byte_order_mark);
        outcome = read_rows(&reader, name);
        row_free(&reader.row);
    }
    free(text);
    return outcome;
}
