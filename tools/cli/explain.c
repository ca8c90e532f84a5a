/* jitgemm explain: a problem's candidates, and all about the one that was chosen. */
#include "tools/cli/checkup.h"
#include "tools/cli/command.h"
#include "tools/cli/output.h"
#include "tools/inspect/anatomy.h"
#include "tools/inspect/page.h"
#include "tools/inspect/roofline.h"
#include "tools/inspect/standings.h"
#include "tools/inspect/table.h"

static status compose(const struct subject *subject, const struct checkup *checkup,
                      json_t **explanation)
{
    const struct planning *planning = subject->planning;
    const struct target *target = &planning->target;
    json_t *standings = NULL;
    TRY(standings_of(subject, &standings));
    json_t *roofline = roofline_of(planning, subject->problem, checkup->us);
    json_t *all =
        subject_json(subject, json_pack("{ss? ss?}", "gpu", target->gpu[0] ? target->gpu : NULL,
                                        "runs_as", planning_runs_as(target)));
    all = output_join(all, checkup_json(checkup));
    all = output_join(all, json_pack("{so}", "roofline", roofline));
    all = output_join(all, anatomy_of(subject));
    *explanation = output_join(all, standings);
    return *explanation ? STATUS_OK : FAIL_MEMORY();
}

static status present(const struct options *options, const struct subject *subject,
                      const struct checkup *checkup)
{
    json_t *explanation = NULL;
    TRY(compose(subject, checkup, &explanation));
    status outcome = STATUS_OK;
    if (options->json)
        outcome = output_json(json_incref(explanation));
    else
        table_print(explanation);
    if (outcome == STATUS_OK && options->html)
        outcome = page_save(explanation, subject, options->html);
    json_decref(explanation);
    TRY(outcome);
    return checkup->ran && !checkup->verdict.passed
               ? FAIL(STATUS_INVALID, "the chosen kernel failed its check")
               : STATUS_OK;
}

static status explain_problem(const struct options *options, struct workload *workload)
{
    const struct problem *problem = &workload->jobs[0].problem;
    struct planning planning;
    struct planned planned;
    struct subject subject;
    struct checkup checkup = checkup_none;
    if (options->html)
        TRY(page_check_path(options->html));
    if (workload->count == 1)
        TRY(planning_guard(options, workload, true));
    TRY(subject_plan("explain", options, workload, &planning));
    if (planning.context) {
        /* A neighbour's race says nothing of this problem's candidates. */
        planning.request.exact = true;
        TRY(planning_plan(&planning, problem, &planned));
        if (checkup_take(&planned.plan, &checkup) != STATUS_OK)
            output_note("cannot time the kernel: %s", failure_text());
        TRY(subject_open_planned(&planning, &planned, &subject));
    } else {
        TRY(subject_open(&planning, problem, options->variant, &subject));
    }
    status outcome = present(options, &subject, &checkup);
    subject_close(&subject);
    return outcome;
}

static status explain(const struct options *options)
{
    return workload_with_distinct(options, explain_problem);
}

const struct verb explain_verb = {
    .name = "explain",
    .arguments = "PROBLEM",
    .summary = "Show a problem's candidates, and why the winner won",
    .details = "Lists each candidate's time and resources, what was ruled out and why, and the "
               "chosen kernel's instructions and place on the roofline. With a GPU it tunes the "
               "problem as warmup does; with --arch the times are the cost model's.",
    .flags = FLAGS_OF_SUBJECT | FLAG_TUNE | FLAG_HTML,
    .run = explain,
};
