/* The columns are the keys of the JSON report's results. A summary is three more rows, with
 * `mean`, `worst` and `summed` in place of a problem. */
#include <csv.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "tools/cli/report.h"

static void print_text(const char *text, char after)
{
    if (strpbrk(text, ",\"\r\n"))
        csv_fwrite(stdout, text, strlen(text));
    else
        fputs(text, stdout);
    putchar(after);
}

static void print_number(double value)
{
    if (isfinite(value))
        printf("%.6g", value);
    putchar(',');
}

static void print_heading(const struct scores *scores)
{
    (void)scores;
    fputs("group,problem,us,", stdout);
    for (int i = 0; i < PEER_COUNT; i++)
        printf("%s_us,", peers[i].name);
    puts("ratio,error,peer_error,plan_seconds,check,variant");
}

static void print_cells(const char *group, const char *problem, const char *check,
                        const struct score *score)
{
    print_text(group, ',');
    print_text(problem, ',');
    print_number(score->us);
    for (int i = 0; i < PEER_COUNT; i++)
        print_number(score->peer_us[i]);
    print_number(score->ratio);
    print_number(score->error);
    print_number(score->peer_error);
    print_number(score->plan_seconds);
    print_text(check, ',');
    print_text(score->variant.text, '\n');
}

static void print_row(const struct scores *scores, int index)
{
    const struct score *score = &scores->items[index];
    print_cells(score->job.group, problem_format(&score->job.problem).text,
                score_check_name(score->check), score);
}

static void print_summary(const char *name, struct summary summary)
{
    if (summary.count == 0)
        return;
    struct score cells = score_blank(&(struct job){0});
    cells.ratio = summary.mean;
    print_cells(name, "mean", "", &cells);
    cells.ratio = summary.worst;
    print_cells(name, "worst", "", &cells);
    cells.ratio = summary.summed;
    print_cells(name, "summed", "", &cells);
}

static status print_summaries(const struct scores *scores)
{
    for (int i = 0; i < scores->count; i++) {
        const char *group = scores->items[i].job.group;
        if (group[0] && scores_opens_group(scores, i))
            print_summary(group, scores_summary(scores, group));
    }
    print_summary("overall", scores_summary(scores, NULL));
    return STATUS_OK;
}

const struct report report_csv = {print_heading, print_row, print_summaries};
