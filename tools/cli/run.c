/* jitgemm run: plans a problem as a call would, then checks and times the plan. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "tools/cli/checkup.h"
#include "tools/cli/command.h"
#include "tools/cli/output.h"
#include "tools/cli/planning.h"

struct result {
    struct planned planned;
    struct checkup checkup;
};

static status measure(const struct planning *planning, const struct problem *problem,
                      struct result *result)
{
    TRY(planning_plan(planning, problem, &result->planned));
    return (planning->for_profiler ? checkup_take_once : checkup_take)(&result->planned.plan,
                                                                       &result->checkup);
}

static void print_result(const char *problem, const char *gpu, const struct result *result)
{
    const struct planned *planned = &result->planned;
    const struct checkup *checkup = &result->checkup;
    printf("%s on %s\n", problem, gpu);
    printf("  variant  %s\n", variant_format(&planned->plan.variant).text);
    printf("  origin   %s\n", planned->origin);
    printf("  plan     %.3f s, %ld kernel%s compiled, NVRTC %s\n", planned->seconds,
           planned->compiled, planned->compiled == 1 ? "" : "s",
           planned->compiler_loaded ? "loaded" : "not loaded");
    if (!isnan(checkup->us))
        printf("  time     %s\n",
               checkup_speed(checkup->us, checkup->tflops, checkup->gb_per_second).text);
    printf("  error    %.2e against %s: ", checkup->verdict.error,
           planned->plan.problem.operation->reference);
    if (checkup->verdict.passed)
        printf("ok\n");
    else
        printf("FAILED, with %" PRId64 " wrong elements\n", checkup->verdict.wrong);
}

static json_t *result_json(const char *problem, const struct result *result)
{
    const struct planned *planned = &result->planned;
    json_t *plan =
        json_pack("{ss ss ss sf sI sb}", "problem", problem, "variant",
                  variant_format(&planned->plan.variant).text, "origin", planned->origin,
                  "plan_seconds", planned->seconds, "compiled", (json_int_t)planned->compiled,
                  "nvrtc_loaded", planned->compiler_loaded);
    return output_join(plan, checkup_json(&result->checkup));
}

/* Appends to `results`, or prints if that is NULL. A problem's own failure only counts. */
static status run_problem(const struct planning *planning, const struct problem *problem,
                          json_t *results, int *failed)
{
    struct problem_text label = problem_format(problem);
    struct result result = {0};
    bool ran = measure(planning, problem, &result) == STATUS_OK;
    *failed += !ran || !result.checkup.verdict.passed;
    if (!ran)
        output_note("%s: %s", label.text, failure_text());

    if (results) {
        json_t *entry = ran ? result_json(label.text, &result)
                            : json_pack("{ss ss}", "problem", label.text, "check", "not_run");
        return json_array_append_new(results, entry) == 0 ? STATUS_OK : FAIL_MEMORY();
    }
    if (ran)
        print_result(label.text, planning_gpu_title(&planning->target).text, &result);
    return output_flush();
}

static status run_workload(const struct options *options, struct workload *workload)
{
    struct planning planning;
    TRY(planning_guard(options, workload, false));
    TRY(planning_open(options, workload, planning_advise_gpu, &planning));
    json_t *results = options->json ? json_array() : NULL;
    status outcome = options->json && !results ? FAIL_MEMORY() : STATUS_OK;
    int failed = 0;
    for (int i = 0; i < workload->count && outcome == STATUS_OK; i++)
        outcome = run_problem(&planning, &workload->jobs[i].problem, results, &failed);
    if (results && outcome == STATUS_OK)
        outcome = output_json(json_pack("{ss ss? sO}", "gpu", planning.target.gpu, "runs_as",
                                        planning_runs_as(&planning.target), "results", results));
    json_decref(results);
    TRY(outcome);
    return failed ? FAIL(STATUS_INVALID, "%d of %d problems failed", failed, workload->count)
                  : STATUS_OK;
}

static status run(const struct options *options)
{
    return workload_with(options, run_workload);
}

static const char *objection(const struct options *options)
{
    return options->given & FLAG_ONCE && options->tune ? "--once never tunes, so it takes no --tune"
                                                       : NULL;
}

const struct verb run_verb = {
    .name = "run",
    .arguments = "PROBLEM|FILE...",
    .summary = "Tune a problem, check the winner and time it",
    .details = "Plans each problem as a call of the library would, so a second run shows the warm "
               "start. The check is on random data: against fp64, or for quantising byte by byte. "
               "To profile the kernel: ncu "
               "--profile-from-start off jitgemm run PROBLEM --once",
    .flags = FLAGS_OF_FILES | FLAG_TUNE | FLAG_VARIANT | FLAG_ONCE | FLAG_JSON,
    .objection = objection,
    .run = run,
};
