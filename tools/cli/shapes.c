/* jitgemm shapes: any shape file as CSV. */
#include <csv.h>
#include <stdio.h>
#include <string.h>

#include "autotune/texts.h"
#include "host/operations.h"
#include "tools/cli/command.h"
#include "tools/cli/output.h"
#include "tools/cli/shard.h"
#include "tools/cli/unserved.h"

/* A cell is read without the spaces around it, with one kind of line end, and as a quoted text if
 * it opens with a quote. So only a text that needs no escape is written bare. */
static void print_text(const struct problem *problem, int field)
{
    const char *text = texts_get(problem->values[field]);
    struct problem_text quoted = problem_format_value(problem, field);
    size_t length = strlen(text);
    if (length == 0)
        return;
    if (strlen(quoted.text) != length + 2 || text[0] == ' ' || text[length - 1] == ' ')
        text = quoted.text;
    csv_fwrite(stdout, text, strlen(text));
}

static void print_cell(const struct problem *problem, int field)
{
    if (problem->operation->fields[field].kind == FIELD_TEXT)
        print_text(problem, field);
    else
        fputs(problem_format_value(problem, field).text, stdout);
}

/* Marks the fields that the problem's text names. */
static status mark_named(const struct problem *problem, bool named[PROBLEM_FIELDS])
{
    struct pattern pattern;
    TRY(pattern_parse(problem_format(problem).text, &pattern));
    for (int field = 0; field < PROBLEM_FIELDS; field++)
        named[field] |= pattern.counts[field] > 0;
    return STATUS_OK;
}

static void print_row(const struct problem *problem, const int *columns, int width)
{
    for (int column = 0; column < width; column++) {
        print_cell(problem, columns[column]);
        putchar(column + 1 < width ? ',' : '\n');
    }
}

/* The problems of one operation, with the columns that any of them needs; nothing if it has none.
 */
static status print_table(const struct workload *workload, const struct operation *operation)
{
    bool named[PROBLEM_FIELDS] = {0};
    for (int i = 0; i < workload->count; i++)
        if (workload->jobs[i].problem.operation == operation)
            TRY(mark_named(&workload->jobs[i].problem, named));
    int columns[PROBLEM_FIELDS];
    int width = 0;
    for (int field = 0; field < operation->field_count; field++)
        if (named[field])
            columns[width++] = field;
    for (int column = 0; column < width; column++)
        printf("%s%c", operation->fields[columns[column]].name, column + 1 < width ? ',' : '\n');
    for (int i = 0; i < workload->count; i++)
        if (workload->jobs[i].problem.operation == operation)
            print_row(&workload->jobs[i].problem, columns, width);
    return STATUS_OK;
}

static status print_csv(const struct workload *workload)
{
    for (int i = 0; i < workload->count; i++)
        if (workload->jobs[i].problem.operation->custom)
            return FAIL(STATUS_INVALID, "CSV cannot name a kernel file: use --json");
    for (int i = 0; operations[i]; i++)
        TRY(print_table(workload, operations[i]));
    return output_flush();
}

static status print_json(const struct workload *workload)
{
    json_t *problems = json_array();
    for (int i = 0; i < workload->count; i++) {
        if (json_array_append_new(problems,
                                  json_string(problem_format(&workload->jobs[i].problem).text))) {
            json_decref(problems);
            return FAIL_MEMORY();
        }
    }
    return output_json(
        json_pack("{so so}", "problems", problems, "unserved", unserved_json(workload->unserved)));
}

static status print_workload(const struct options *options, struct workload *workload)
{
    TRY(shard_keep(workload, options->shard, options->shards));
    return options->json ? print_json(workload) : print_csv(workload);
}

static status shapes(const struct options *options)
{
    return workload_with_distinct(options, print_workload);
}

const struct verb shapes_verb = {
    .name = "shapes",
    .arguments = "PROBLEM|FILE...",
    .summary = "List the problems in logs and other shape files, as CSV",
    .details =
        "Prints each distinct problem once, in a form that warmup and bench read. Calls that "
        "cannot be served are counted on stderr. Needs no GPU.",
    .flags = FLAGS_OF_FILES | FLAG_SHARD | FLAG_JSON,
    .run = shapes,
};
