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
    fputs("group,problem,us,", stdout);
    for (int i = 0; i < PEER_COUNT; i++)
        if (scores_show_peer(scores, i))
            printf("%s_us,", peers[i].name);
    if (scores_show_rates(scores))
        fputs("tflops,gb_per_second,", stdout);
    puts("ratio,error,peer_error,plan_seconds,check,variant");
}

static void print_cells(const struct scores *scores, const char *group, const char *problem,
                        const char *check, const struct score *score)
{
    print_text(group, ',');
    print_text(problem, ',');
    print_number(score->us);
    for (int i = 0; i < PEER_COUNT; i++)
        if (scores_show_peer(scores, i))
            print_number(score->peer_us[i]);
    if (scores_show_rates(scores)) {
        print_number(score->tflops);
        print_number(score->gb_per_second);
    }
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
    print_cells(scores, score->job.group, problem_format(&score->job.problem).text,
                score_check_name(score->check), score);
}

static void print_summary(const struct scores *scores, const char *name, const char *group)
{
    struct summary summary = scores_summary(scores, group);
    if (!scores_show_summary(scores, summary))
        return;
    struct score cells = score_blank(&(struct job){0});
    cells.ratio = summary.mean;
    cells.tflops = summary.tflops;
    print_cells(scores, name, "mean", "", &cells);
    if (summary.count == 0)
        return;
    cells.ratio = summary.worst;
    cells.tflops = NAN;
    print_cells(scores, name, "worst", "", &cells);
    cells.ratio = summary.summed;
    print_cells(scores, name, "summed", "", &cells);
}

static status print_summaries(const struct scores *scores)
{
    for (int i = 0; i < scores->count; i++) {
        const char *group = scores->items[i].job.group;
        if (group[0] && scores_opens_group(scores, i))
            print_summary(scores, group, group);
    }
    print_summary(scores, "overall", NULL);
    return STATUS_OK;
}

const struct report report_csv = {print_heading, print_row, print_summaries};
