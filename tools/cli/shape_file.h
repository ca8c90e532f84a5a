/* Shape files: CSV whose columns are an operation's fields, and optionally `group`. */
#ifndef TOOLS_CLI_SHAPE_FILE_H
#define TOOLS_CLI_SHAPE_FILE_H

#include <stdio.h>

#include "host/pattern.h"

/* The pattern has the row's non-empty cells. The group fits a job's, and is empty for none. */
typedef status shape_visitor(struct pattern *pattern, const char *group, void *user);

/* Visits each row. A failure, the visitor's too, is prefixed with `name` and the line. A file with
 * no rows is an error. Unknown columns are named in one note on stderr. */
status shape_file_read(FILE *file, const char *name, shape_visitor *visit, void *user);

#endif
