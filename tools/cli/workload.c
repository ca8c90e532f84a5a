#include "tools/cli/workload.h"

#include <ctype.h>
#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host/operations.h"
#include "host/pattern.h"
#include "tools/cli/shape_file.h"

struct reading {
    const struct options *options;
    struct workload *workload;
    const char *group;
};

static status add_problem(const struct problem *problem, void *user)
{
    const struct reading *reading = user;
    struct workload *workload = reading->workload;
    if (workload->count == PATTERN_PROBLEMS)
        return FAIL(STATUS_INVALID, "that makes more than %d problems", PATTERN_PROBLEMS);
    if (workload->count == workload->capacity) {
        int capacity = 2 * workload->capacity + 1;
        struct job *jobs = realloc(workload->jobs, (size_t)capacity * sizeof *jobs);
        if (!jobs)
            return FAIL_MEMORY();
        workload->jobs = jobs;
        workload->capacity = capacity;
    }
    struct job *job = &workload->jobs[workload->count++];
    job->problem = *problem;
    snprintf(job->group, sizeof job->group, "%s", reading->group);
    return STATUS_OK;
}

/* The flag and the field have the same name. */
static status fill_field(struct pattern *pattern, const char *name, const char *text)
{
    int field = pattern_field(pattern->operation, name);
    if (!text || field < 0 || pattern->counts[field] > 0)
        return STATUS_OK;
    if (pattern_set(pattern, field, text) != STATUS_OK)
        return FAIL(STATUS_INVALID, "--%s: %s", name, failure_text());
    return STATUS_OK;
}

static status fill_fields(struct pattern *pattern, const struct options *options)
{
    TRY(fill_field(pattern, "dtype", options->dtype));
    return fill_field(pattern, "trans", options->trans);
}

static status add_pattern(struct pattern *pattern, const char *group, void *user)
{
    struct reading *reading = user;
    reading->group = group;
    TRY(fill_fields(pattern, reading->options));
    return pattern_expand(pattern, add_problem, reading);
}

/* Only chooses which message a bad argument gets. A slash after an = may be an epilogue's. */
static bool resembles_problem(const char *argument)
{
    return argument[strcspn(argument, "/=")] != '/' && !strcasestr(argument, ".csv") &&
           (isdigit((unsigned char)argument[0]) || strpbrk(argument, ":="));
}

/* A long argument is cut short, to leave room for the cause. */
static status blame(const char *argument, status outcome)
{
    enum { SHOWN = 200 };
    return FAIL(outcome, "%.*s%s: %s", SHOWN, argument, strlen(argument) > SHOWN ? "..." : "",
                failure_text());
}

static status read_argument(const char *argument, struct reading *reading)
{
    struct pattern pattern;
    if (pattern_parse(argument, &pattern) == STATUS_OK) {
        status added = add_pattern(&pattern, "", reading);
        return added == STATUS_OK ? added : blame(argument, added);
    }
    FILE *file = fopen(argument, "re");
    if (!file && resembles_problem(argument))
        return blame(argument, STATUS_INVALID);
    if (!file)
        return FAIL(STATUS_INVALID,
                    "'%s' is neither a problem, such as 4096x4096x4096, nor a readable file: %s",
                    argument, strerror(errno));
    status outcome = shape_file_read(file, argument, add_pattern, reading);
    (void)fclose(file);
    return outcome;
}

/* Whether a comma-separated list has the name. */
static bool listed(const char *list, const char *name)
{
    size_t length = strlen(name);
    for (const char *item = list;; item++) {
        if (strncmp(item, name, length) == 0 && (item[length] == ',' || !item[length]))
            return true;
        item = strchr(item, ',');
        if (!item)
            return false;
    }
}

/* A misspelt name would otherwise shorten the run unnoticed. */
static status check_groups(const struct workload *workload, const char *list)
{
    for (const char *item = list;; item++) {
        size_t length = strcspn(item, ",");
        bool found = false;
        for (int i = 0; i < workload->count && !found; i++)
            found = strlen(workload->jobs[i].group) == length &&
                    strncmp(workload->jobs[i].group, item, length) == 0;
        if (!found)
            return FAIL(STATUS_INVALID, "--group: no row is in the group '%.*s'", (int)length,
                        item);
        item += length;
        if (!*item)
            return STATUS_OK;
    }
}

static status keep_groups(struct workload *workload, const char *list)
{
    TRY(check_groups(workload, list));
    int kept = 0;
    for (int i = 0; i < workload->count; i++)
        if (listed(list, workload->jobs[i].group))
            workload->jobs[kept++] = workload->jobs[i];
    workload->count = kept;
    return STATUS_OK;
}

static status read_all(const struct options *options, struct workload *workload)
{
    /* A bad flag is an error even if every problem overrides it. */
    for (int i = 0; operations[i]; i++) {
        struct pattern blank;
        pattern_init(&blank, operations[i]);
        TRY(fill_fields(&blank, options));
    }
    struct reading reading = {.options = options, .workload = workload};
    for (int i = 0; i < options->argument_count; i++)
        TRY(read_argument(options->arguments[i], &reading));
    return options->group ? keep_groups(workload, options->group) : STATUS_OK;
}

status workload_with(const struct options *options,
                     status (*work)(const struct options *options, struct workload *workload))
{
    struct workload workload = {0};
    status outcome = read_all(options, &workload);
    if (outcome == STATUS_OK)
        outcome = work(options, &workload);
    free(workload.jobs);
    return outcome;
}

status workload_drop_repeats(struct workload *workload)
{
    json_t *seen = json_object();
    int kept = 0;
    int failed = 0;
    for (int i = 0; i < workload->count && !failed; i++) {
        struct problem_text key = problem_format(&workload->jobs[i].problem);
        if (json_object_get(seen, key.text))
            continue;
        failed = json_object_set_new(seen, key.text, json_true());
        workload->jobs[kept++] = workload->jobs[i];
    }
    json_decref(seen);
    workload->count = kept;
    return failed ? FAIL_MEMORY() : STATUS_OK;
}
