#include "tools/cli/scores.h"

#include <math.h>
#include <string.h>

#include "host/operations.h"

struct score score_blank(const struct job *job)
{
    struct score score = {.job = *job, .check = CHECK_NOT_RUN};
    score.plan_seconds = score.us = score.ratio = score.error = score.peer_error = NAN;
    score.tflops = score.gb_per_second = NAN;
    for (int i = 0; i < PEER_COUNT; i++)
        score.peer_us[i] = NAN;
    return score;
}

void score_rate(struct score *score)
{
    const struct problem *problem = &score->job.problem;
    score->tflops = problem->operation->flops(problem) / score->us / 1e6;
    score->gb_per_second = problem->operation->bytes(problem) / score->us / 1e3;
}

const char *score_check_name(enum check check)
{
    static const char *const names[] = {
        [CHECK_OK] = "ok",
        [CHECK_WRONG] = "wrong",
        [CHECK_INACCURATE] = "inaccurate",
        [CHECK_PEER_WRONG] = "peer_wrong",
        [CHECK_NOT_RUN] = "not_run",
    };
    return names[check];
}

static int count_of(const struct scores *scores, const struct operation *operation)
{
    int count = 0;
    for (int i = 0; i < scores->count; i++)
        count += scores->items[i].job.problem.operation == operation;
    return count;
}

bool scores_show_peer(const struct scores *scores, int peer)
{
    return count_of(scores, peers[peer].operation) > 0;
}

bool scores_show_rates(const struct scores *scores)
{
    return count_of(scores, operations[0]) < scores->count;
}

bool scores_opens_group(const struct scores *scores, int index)
{
    for (int i = 0; i < index; i++)
        if (strcmp(scores->items[i].job.group, scores->items[index].job.group) == 0)
            return false;
    return true;
}

static bool is_in(const struct score *score, const char *group)
{
    return !group || strcmp(score->job.group, group) == 0;
}

static double mean_tflops(const struct scores *scores, const char *group)
{
    double logarithms = 0;
    int count = 0;
    for (int i = 0; i < scores->count; i++) {
        if (is_in(&scores->items[i], group) && scores->items[i].tflops > 0) {
            logarithms += log(scores->items[i].tflops);
            count++;
        }
    }
    return count ? exp(logarithms / count) : NAN;
}

struct summary scores_summary(const struct scores *scores, const char *group)
{
    struct summary summary = {
        .mean = NAN, .worst = NAN, .summed = NAN, .tflops = mean_tflops(scores, group)};
    double logarithms = 0;
    double our_us = 0;
    double peer_us = 0;
    for (int i = 0; i < scores->count; i++) {
        const struct score *score = &scores->items[i];
        if (!isfinite(score->ratio) || !is_in(score, group))
            continue;
        summary.count++;
        summary.worst = fmin(summary.worst, score->ratio);
        logarithms += log(score->ratio);
        our_us += score->us;
        peer_us += score->ratio * score->us;
    }
    if (summary.count > 0) {
        summary.mean = exp(logarithms / summary.count);
        summary.summed = peer_us / our_us;
    }
    return summary;
}

bool scores_show_summary(const struct scores *scores, struct summary summary)
{
    return summary.count > 0 || (scores_show_rates(scores) && isfinite(summary.tflops));
}
