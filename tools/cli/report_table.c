#include <math.h>
#include <stdio.h>
#include <string.h>

#include "jit/numbers.h"
#include "tools/cli/planning.h"
#include "tools/cli/report.h"

enum { TIME_WIDTH = 11, RATE_WIDTH = 7, RATIO_WIDTH = 6, ERROR_WIDTH = 10, SECONDS_WIDTH = 6 };

/* A longer problem, such as one with a long epilogue, pushes only its own row aside. */
enum { WIDEST_PROBLEM = 120 };

static const char overall[] = "overall";

struct widths {
    int group, problem;
};

static struct widths widths_of(const struct scores *scores)
{
    struct widths widths = {.group = (int)strlen(overall), .problem = (int)strlen("problem")};
    for (int i = 0; i < scores->count; i++) {
        const struct job *job = &scores->items[i].job;
        widths.group = (int)max64(widths.group, (int)strlen(job->group));
        int length = (int)strlen(problem_format(&job->problem).text);
        if (length <= WIDEST_PROBLEM)
            widths.problem = (int)max64(widths.problem, length);
    }
    return widths;
}

static void print_fixed(double value, int width, int decimals)
{
    if (isfinite(value))
        printf("  %*.*f", width, decimals, value);
    else
        printf("  %*s", width, "-");
}

static void print_error(double value)
{
    if (isfinite(value))
        printf("  %*.2e", ERROR_WIDTH, value);
    else
        printf("  %*s", ERROR_WIDTH, "-");
}

static void print_heading(const struct scores *scores)
{
    struct widths widths = widths_of(scores);
    printf("%s, calls %s. Ratio: the fastest peer's time over ours.\n\n",
           planning_gpu_title(scores->target).text, scores->apart ? "apart" : "chained");
    printf("%-*s  %-*s  %*s", widths.group, "group", widths.problem, "problem", TIME_WIDTH,
           "jitgemm us");
    for (int i = 0; i < PEER_COUNT; i++)
        if (scores_show_peer(scores, i))
            printf("  %*s us", TIME_WIDTH - (int)strlen(" us"), peers[i].title);
    if (scores_show_rates(scores))
        printf("  %*s  %*s", RATE_WIDTH, "TFLOP/s", RATE_WIDTH, "GB/s");
    printf("  %*s  %*s  %*s  %*s  check\n", RATIO_WIDTH, "ratio", ERROR_WIDTH, "error", ERROR_WIDTH,
           "peer error", SECONDS_WIDTH, "plan s");
}

static void print_row(const struct scores *scores, int index)
{
    const struct score *score = &scores->items[index];
    struct widths widths = widths_of(scores);
    printf("%-*s  %-*s", widths.group, score->job.group, widths.problem,
           problem_format(&score->job.problem).text);
    print_fixed(score->us, TIME_WIDTH, 2);
    for (int i = 0; i < PEER_COUNT; i++)
        if (scores_show_peer(scores, i))
            print_fixed(score->peer_us[i], TIME_WIDTH, 2);
    if (scores_show_rates(scores)) {
        print_fixed(score->tflops, RATE_WIDTH, 1);
        print_fixed(score->gb_per_second, RATE_WIDTH, 0);
    }
    print_fixed(score->ratio, RATIO_WIDTH, 3);
    print_error(score->error);
    print_error(score->peer_error);
    print_fixed(score->plan_seconds, SECONDS_WIDTH, 2);
    printf("  %s\n", score_check_name(score->check));
}

static void print_summary(const struct scores *scores, const char *name, int width,
                          struct summary summary)
{
    printf("%-*s  %*d", width, name, RATIO_WIDTH, summary.count);
    print_fixed(summary.mean, RATIO_WIDTH, 3);
    print_fixed(summary.worst, RATIO_WIDTH, 3);
    print_fixed(summary.summed, RATIO_WIDTH, 3);
    if (scores_show_rates(scores))
        print_fixed(summary.tflops, RATE_WIDTH, 1);
    putchar('\n');
}

static status print_summaries(const struct scores *scores)
{
    struct summary all = scores_summary(scores, NULL);
    if (!scores_show_summary(scores, all))
        return STATUS_OK;
    int width = widths_of(scores).group;
    printf("\n%-*s  %*s  %*s  %*s  %*s%s\n", width, "group", RATIO_WIDTH, "shapes", RATIO_WIDTH,
           "mean", RATIO_WIDTH, "worst", RATIO_WIDTH, "summed",
           scores_show_rates(scores) ? "  TFLOP/s" : "");
    for (int i = 0; i < scores->count; i++) {
        const char *group = scores->items[i].job.group;
        if (group[0] && scores_opens_group(scores, i))
            print_summary(scores, group, width, scores_summary(scores, group));
    }
    print_summary(scores, overall, width, all);
    return STATUS_OK;
}

const struct report report_table = {print_heading, print_row, print_summaries};
