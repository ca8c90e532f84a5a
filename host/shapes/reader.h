/* What the reader of one kind of shape file is given, and how it hands over what it finds. */
#ifndef HOST_SHAPES_READER_H
#define HOST_SHAPES_READER_H

#include "host/shapes/lines.h"
#include "host/shapes/problem_set.h"
#include "host/shapes/shapes.h"

struct reader {
    struct lines lines;
    int64_t line; /* that a failure or an unserved call is blamed on; 0 for the whole file */
    const struct shapes_options *options;
    struct shapes_tally *tally;
    status (*visit)(const struct problem *problem, void *user);
    void *user;
    struct problem_set seen;
    bool keeps_repeats;
};

struct format {
    /* From the start of the file, which it must leave as it is. */
    bool (*recognises)(const struct lines *start);
    status (*read)(struct reader *reader);
};

extern const struct format shapes_config, shapes_csv, shapes_list, shapes_log, shapes_tunableop;

/* shapes_read on an open file. The format is NULL to recognise it. Of `reader`, the caller sets
 * the options, the tally and the visitor. */
status shapes_read_as(const struct format *format, FILE *file, const char *name,
                      struct reader reader);

/* Reads a line, and blames it from now on. */
status reader_next(struct reader *reader, struct line *line);

status reader_add(struct reader *reader, const struct problem *problem);
/* Each of its problems, with the options' defaults. */
status reader_add_pattern(struct reader *reader, struct pattern *pattern);

/* Adds a clause to the tally's note, unless that has it. */
void reader_note(struct reader *reader, const char *clause);

/* Counts a call that gives no problem. Always succeeds, so that a reader can return it. */
status reader_unserved(struct reader *reader, enum unserved reason, const char *example);

#endif
