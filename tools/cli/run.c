/* jitgemm run: plans a problem as a call would, then checks and times the plan. */
#include <inttypes.h>
#include <stdio.h>

#include "autotune/race.h"
#include "tools/cli/command.h"
#include "tools/cli/output.h"
#include "tools/cli/planning.h"

struct result {
    struct planned planned;
    struct verdict verdict;
    double us, tflops, gb_per_second;
};

static status measure(const struct planning *planning, const struct problem *problem,
                      struct result *result)
{
    struct trial trial;
    TRY(planning_plan(planning, problem, &result->planned));
    TRY(trial_open(planning->context, problem, &trial));
    struct contender ours = contender_of_plan(&result->planned.plan);
    struct timing timing = {0};
    status outcome = trial_check(&trial, &ours, &result->verdict);
    if (outcome == STATUS_OK)
        outcome = race_run(&trial, &race_full, 0, &ours, 1, &timing);
    trial_close(&trial);
    TRY(outcome);

    result->us = timing.mean_ns / 1e3;
    result->tflops = problem->operation->flops(problem) / timing.mean_ns / 1e3;
    result->gb_per_second = problem->operation->bytes(problem) / timing.mean_ns;
    return STATUS_OK;
}

static void print_result(const char *problem, const char *gpu, const struct result *result)
{
    const struct planned *planned = &result->planned;
    printf("%s on %s\n", problem, gpu);
    printf("  variant  %s\n", variant_format(&planned->plan.variant).text);
    printf("  origin   %s\n", planned->origin);
    printf("  plan     %.3f s, %ld kernel%s compiled, NVRTC %s\n", planned->seconds,
           planned->compiled, planned->compiled == 1 ? "" : "s",
           planned->compiler_loaded ? "loaded" : "not loaded");
    printf("  time     %.2f us, %.1f TFLOP/s, %.0f GB/s\n", result->us, result->tflops,
           result->gb_per_second);
    printf("  error    %.2e against fp64: ", result->verdict.error);
    if (result->verdict.passed)
        printf("ok\n");
    else
        printf("FAILED, with %" PRId64 " wrong elements\n", result->verdict.wrong);
}

static json_t *result_json(const char *problem, const struct result *result)
{
    const struct planned *planned = &result->planned;
    return json_pack("{ss ss ss sf sI sb so so so so ss}", "problem", problem, "variant",
                     variant_format(&planned->plan.variant).text, "origin", planned->origin,
                     "plan_seconds", planned->seconds, "compiled", (json_int_t)planned->compiled,
                     "nvrtc_loaded", planned->compiler_loaded, "us", output_number(result->us),
                     "tflops", output_number(result->tflops), "gb_per_second",
                     output_number(result->gb_per_second), "error",
                     output_number(result->verdict.error), "check",
                     result->verdict.passed ? "ok" : "wrong");
}

/* Appends to `results`, or prints if that is NULL. A problem's own failure only counts. */
static status run_problem(const struct planning *planning, const struct problem *problem,
                          json_t *results, int *failed)
{
    struct problem_text label = problem_format(problem);
    struct result result = {0};
    bool ran = measure(planning, problem, &result) == STATUS_OK;
    *failed += !ran || !result.verdict.passed;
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

const struct verb run_verb = {
    .name = "run",
    .arguments = "PROBLEM|FILE...",
    .summary = "Tune a problem, check the winner and time it",
    .details = "Plans each problem as a call of the library would, so a second run shows the warm "
               "start. The check is against fp64, on random data.",
    .flags = FLAGS_OF_FILES | FLAG_TUNE | FLAG_VARIANT | FLAG_JSON,
    .run = run,
};
