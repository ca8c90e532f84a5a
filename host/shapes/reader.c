#include "host/shapes/reader.h"

#include "jit/text.h"

status reader_next(struct reader *reader, struct line *line)
{
    status outcome = lines_read(&reader->lines, line);
    reader->line = reader->lines.number;
    return outcome;
}

status reader_add(struct reader *reader, const struct problem *problem)
{
    bool wanted = true;
    if (!reader->keeps_repeats)
        TRY(problem_set_add(&reader->seen, problem, &wanted));
    return wanted ? reader->visit(problem, reader->user) : STATUS_OK;
}

static status add_expanded(const struct problem *problem, void *reader)
{
    return reader_add(reader, problem);
}

status reader_add_pattern(struct reader *reader, struct pattern *pattern)
{
    TRY(shapes_fill(pattern, reader->options));
    return pattern_expand(pattern, add_expanded, reader);
}

void reader_note(struct reader *reader, const char *clause)
{
    char *note = reader->tally->note;
    if (!strstr(note, clause))
        text_append(note, SHAPES_NOTE_SIZE, "%s%s", note[0] ? "; " : "", clause);
}

status reader_unserved(struct reader *reader, enum unserved reason, const char *example)
{
    if (reader->tally->unserved[reason].calls++ > 0)
        return STATUS_OK;
    char *kept = reader->tally->unserved[reason].example;
    reader->tally->unserved[reason].line = reader->line;
    snprintf(kept, SHAPES_NOTE_SIZE, "%s", example);
    for (; *kept; kept++)
        if (*kept < ' ' || *kept > '~')
            *kept = '?';
    return STATUS_OK;
}

/* The option and the field have the same name. */
static status fill_field(struct pattern *pattern, const char *name, const char *text)
{
    int field = pattern_field(pattern->operation, name);
    if (!text || field < 0 || pattern->counts[field] > 0)
        return STATUS_OK;
    if (pattern_set(pattern, field, text) != STATUS_OK)
        return FAIL(STATUS_INVALID, "--%s: %s", name, failure_text());
    return STATUS_OK;
}

status shapes_fill(struct pattern *pattern, const struct shapes_options *options)
{
    TRY(fill_field(pattern, "dtype", options->dtype));
    TRY(fill_field(pattern, "trans", options->trans));
    return fill_field(pattern, "beta", options->beta);
}
