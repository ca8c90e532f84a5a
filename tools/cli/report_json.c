/* jansson passes NULL through, so each object is checked once, when it is whole. */
#include <stdio.h>

#include "tools/cli/output.h"
#include "tools/cli/planning.h"
#include "tools/cli/report.h"

enum { KEY_SIZE = 32 };

static json_t *whole_or_null(json_t *value, int failed)
{
    if (!failed)
        return value;
    json_decref(value);
    return NULL;
}

static json_t *score_json(const struct score *score)
{
    const char *group = score->job.group;
    const char *variant = score->variant.text;
    json_t *row =
        json_pack("{ss? ss so}", "group", group[0] ? group : NULL, "problem",
                  problem_format(&score->job.problem).text, "us", output_number(score->us));
    int failed = 0;
    for (int i = 0; i < PEER_COUNT; i++) {
        char key[KEY_SIZE];
        snprintf(key, sizeof key, "%s_us", peers[i].name);
        failed |= json_object_set_new(row, key, output_number(score->peer_us[i]));
    }
    failed |= json_object_set_new(row, "tflops", output_number(score->tflops));
    failed |= json_object_set_new(row, "gb_per_second", output_number(score->gb_per_second));
    failed |= json_object_set_new(row, "ratio", output_number(score->ratio));
    failed |= json_object_set_new(row, "error", output_number(score->error));
    failed |= json_object_set_new(row, "peer_error", output_number(score->peer_error));
    failed |= json_object_set_new(row, "plan_seconds", output_number(score->plan_seconds));
    failed |= json_object_set_new(row, "check", json_string(score_check_name(score->check)));
    failed |= json_object_set_new(row, "variant", output_text(variant[0] ? variant : NULL));
    return whole_or_null(row, failed);
}

static json_t *summary_json(struct summary summary)
{
    return json_pack("{si so so so so}", "count", summary.count, "mean",
                     output_number(summary.mean), "worst", output_number(summary.worst), "summed",
                     output_number(summary.summed), "tflops", output_number(summary.tflops));
}

static status print_all(const struct scores *scores)
{
    json_t *results = json_array();
    json_t *groups = json_object();
    int failed = 0;
    for (int i = 0; i < scores->count; i++) {
        const char *group = scores->items[i].job.group;
        failed |= json_array_append_new(results, score_json(&scores->items[i]));
        if (group[0] && scores_opens_group(scores, i))
            failed |=
                json_object_set_new(groups, group, summary_json(scores_summary(scores, group)));
    }
    json_t *all =
        json_pack("{ss ss? sb so so so}", "gpu", scores->target->gpu, "runs_as",
                  planning_runs_as(scores->target), "apart", scores->apart, "results", results,
                  "groups", groups, "overall", summary_json(scores_summary(scores, NULL)));
    return output_json(whole_or_null(all, failed));
}

const struct report report_json = {.end = print_all};
