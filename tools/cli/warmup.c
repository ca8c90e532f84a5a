/* jitgemm warmup: fills the cache. */
#include <stdio.h>

#include "jit/counters.h"
#include "jit/store.h"
#include "tools/cli/command.h"
#include "tools/cli/output.h"
#include "tools/cli/planning.h"
#include "tools/cli/progress.h"

static status warm(const struct planning *planning, const struct problem *problem)
{
    if (!planning->context)
        return planner_precompile(problem, &planning->target, planning->request.mode);
    struct planned planned;
    return planning_plan(planning, problem, &planned);
}

/* Returns how many failed, or were not tried. */
static int warm_each(const struct planning *planning, const struct workload *workload)
{
    int failed = 0;
    for (int i = 0; i < workload->count; i++) {
        struct problem_text label = problem_format(&workload->jobs[i].problem);
        double start = planning_seconds();
        progress_begin(i, workload->count, label.text);
        status outcome = warm(planning, &workload->jobs[i].problem);
        progress_end(i, workload->count, label.text, planning_seconds() - start);
        if (outcome != STATUS_OK) {
            output_note("%s: %s", label.text, failure_text());
            failed++;
        }
        int left = workload->count - 1 - i;
        if (outcome == STATUS_NO_COMPILER && left > 0) {
            output_note("stopping for want of NVRTC, with %d more not tried", left);
            return failed + left;
        }
    }
    return failed;
}

static status warm_workload(const struct options *options, struct workload *workload)
{
    struct planning planning;
    TRY(workload_drop_repeats(workload));
    TRY(planning_open(options, workload, planning_advise_arch, &planning));
    planning.request.exact = true;

    /* Not yet a failure: a read-only cache may hold everything already. */
    bool writable = store_check_writable() == STATUS_OK;
    if (!writable)
        output_note("warning: nothing new can be kept: %s", failure_text());

    double start = planning_seconds();
    int failed = warm_each(&planning, workload);
    double seconds = planning_seconds() - start;
    json_int_t compiled = counter_read(COUNTER_COMPILED);
    json_int_t tuned = counter_read(COUNTER_TUNED);
    if (options->json)
        TRY(output_json(json_pack("{si sI sI si sf}", "problems", workload->count, "compiled",
                                  compiled, "tuned", tuned, "failed", failed, "seconds", seconds)));
    else
        printf("%d problem%s in %.1f s: %lld kernel%s compiled, %lld tuned, %d failed\n",
               workload->count, workload->count == 1 ? "" : "s", seconds, compiled,
               compiled == 1 ? "" : "s", tuned, failed);

    if (!writable && compiled + tuned > 0)
        return FAIL(STATUS_INVALID,
                    "the warm-up was not kept: set JITGEMM_CACHE_DIR to a writable directory");
    return failed ? FAIL(STATUS_INVALID, "%d of %d problems failed", failed, workload->count)
                  : STATUS_OK;
}

static status warmup(const struct options *options)
{
    return workload_with(options, warm_workload);
}

const struct verb warmup_verb = {
    .name = "warmup",
    .arguments = "PROBLEM|FILE...",
    .summary = "Fill the cache, so that programs start warm",
    .details = "Tunes exactly the problems given, each once. With --arch it compiles the likely "
               "winners instead, and a GPU later only has to race them.",
    .flags = FLAG_DTYPE | FLAG_TRANS | FLAG_TUNE | FLAG_ARCH | FLAG_JSON,
    .run = warmup,
};
