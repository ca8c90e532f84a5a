/* One problem's text to a line, as a person or JITGEMM_RECORD writes it. */
#include <string.h>

#include "host/operations.h"
#include "host/shapes/reader.h"

static const char spaces[] = " \t";

/* The first place in the text where an operation's name and a colon stand, or NULL. */
static const char *find_problem(const char *text)
{
    for (const char *colon = text; (colon = strchr(colon, ':')); colon++) {
        for (int i = 0; operations[i]; i++) {
            size_t length = strlen(operations[i]->name);
            if ((size_t)(colon - text) >= length &&
                strncmp(colon - length, operations[i]->name, length) == 0)
                return colon - length;
        }
    }
    return NULL;
}

static bool recognises(const struct lines *start)
{
    struct lines ahead = lines_ahead(start);
    struct line line;
    while (lines_read(&ahead, &line) == STATUS_OK && line.text) {
        char copy[PROBLEM_TEXT_SIZE];
        snprintf(copy, sizeof copy, "%.*s", (int)line.length, line.text);
        const char *text = copy + strspn(copy, spaces);
        struct pattern pattern;
        if (*text && *text != '#')
            return find_problem(text) || pattern_parse(text, &pattern) == STATUS_OK;
    }
    return false;
}

/* Whether it has every field that problem_format always writes. */
static bool is_written_out(const struct pattern *pattern)
{
    for (int i = 0; i < pattern->operation->field_count; i++)
        if (pattern->operation->fields[i].always_shown && pattern->counts[i] == 0)
            return false;
    return true;
}

static status read_list(struct reader *reader)
{
    bool recorded = false; /* the line before is as a program writes it */
    for (;;) {
        struct line line;
        TRY(reader_next(reader, &line));
        if (!line.text)
            return STATUS_OK;
        const char *text = line_string(line);
        text += strspn(text, spaces);
        if (!*text || *text == '#')
            continue;

        /* A writer that was killed leaves part of a line, and the next one appends to that. */
        struct pattern pattern;
        status outcome = pattern_parse(text, &pattern);
        for (const char *next; outcome != STATUS_OK && (next = find_problem(text + 1));) {
            reader_unserved(reader, UNSERVED_INCOMPLETE, "another problem starts within the line");
            text = next;
            outcome = pattern_parse(text, &pattern);
        }
        bool torn = outcome != STATUS_OK || (find_problem(text) && !is_written_out(&pattern));
        if (torn && recorded && !line.ended)
            return reader_unserved(reader, UNSERVED_INCOMPLETE, "the last line has no end");
        TRY(outcome);
        recorded = is_written_out(&pattern);
        TRY(reader_add_pattern(reader, &pattern));
    }
}

const struct format shapes_list = {recognises, read_list};
