#include "tools/cli/scores.h"

#include <math.h>
#include <string.h>

struct score score_blank(const struct job *job)
{
    struct score score = {.job = *job, .check = CHECK_NOT_RUN};
    score.plan_seconds = score.us = score.ratio = score.error = score.peer_error = NAN;
    for (int i = 0; i < PEER_COUNT; i++)
        score.peer_us[i] = NAN;
    return score;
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

bool scores_opens_group(const struct scores *scores, int index)
{
    for (int i = 0; i < index; i++)
        if (strcmp(scores->items[i].job.group, scores->items[index].job.group) == 0)
            return false;
    return true;
}

struct summary scores_summary(const struct scores *scores, const char *group)
{
    struct summary summary = {.mean = NAN, .worst = NAN, .summed = NAN};
    double logarithms = 0;
    double our_us = 0;
    double peer_us = 0;
    for (int i = 0; i < scores->count; i++) {
        const struct score *score = &scores->items[i];
        if (!isfinite(score->ratio) || (group && strcmp(score->job.group, group) != 0))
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
