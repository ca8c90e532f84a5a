#include "tools/cli/checkup.h"

#include <math.h>

#include "jit/text.h"
#include "tools/cli/output.h"

const struct checkup checkup_none = {
    .verdict.error = NAN, .us = NAN, .tflops = NAN, .gb_per_second = NAN};

static status check_and_time(struct trial *trial, const struct contender *ours,
                             struct checkup *checkup)
{
    const struct problem *problem = &trial->problem;
    struct timing timing = {0};
    TRY(trial_check(trial, ours, &checkup->verdict));
    TRY(race_run(trial, &race_full, 0, ours, 1, &timing));
    checkup->us = timing.mean_ns / 1e3;
    checkup->tflops = problem->operation->flops(problem) / timing.mean_ns / 1e3;
    checkup->gb_per_second = problem->operation->bytes(problem) / timing.mean_ns;
    return STATUS_OK;
}

static status check_in_profile(struct trial *trial, const struct contender *ours,
                               struct checkup *checkup)
{
    const struct operation *operation = trial->problem.operation;
    trial_make_room(trial, ours);
    TRY(operation->trial_reset(trial));
    TRY(CU(StreamSynchronize, trial->stream));
    TRY(driver_check(cu.ProfilerStart(), "cuProfilerStart"));
    TRY(trial_launch(trial, ours, trial->first_timed));
    TRY(CU(StreamSynchronize, trial->stream));
    TRY(driver_check(cu.ProfilerStop(), "cuProfilerStop"));
    /* Some calls cannot be checked just as they are timed. */
    if (trial->first_timed > 0)
        return trial_check(trial, ours, &checkup->verdict);
    return operation->trial_judge(trial, &checkup->verdict);
}

static status take(const struct plan *plan,
                   status (*run)(struct trial *, const struct contender *, struct checkup *),
                   struct checkup *checkup)
{
    struct trial trial;
    struct contender ours = contender_of_plan(plan);
    struct checkup taken = *checkup = checkup_none;
    TRY(trial_open(plan->context, &plan->problem, &trial));
    status outcome = run(&trial, &ours, &taken);
    trial_close(&trial);
    TRY(outcome);
    taken.ran = true;
    *checkup = taken;
    return STATUS_OK;
}

status checkup_take(const struct plan *plan, struct checkup *checkup)
{
    return take(plan, check_and_time, checkup);
}

status checkup_take_once(const struct plan *plan, struct checkup *checkup)
{
    return take(plan, check_in_profile, checkup);
}

struct speed_text checkup_speed(double us, double tflops, double gb_per_second)
{
    struct speed_text speed = {""};
    text_append(speed.text, sizeof speed.text, "%.2f us, ", us);
    if (tflops > 0)
        text_append(speed.text, sizeof speed.text, "%.1f TFLOP/s, ", tflops);
    text_append(speed.text, sizeof speed.text, "%.0f GB/s", gb_per_second);
    return speed;
}

json_t *checkup_json(const struct checkup *checkup)
{
    const char *check = checkup->verdict.passed ? "ok" : "wrong";
    return json_pack(
        "{so so so so ss}", "us", output_number(checkup->us), "tflops",
        output_number(checkup->tflops), "gb_per_second", output_number(checkup->gb_per_second),
        "error", output_number(checkup->verdict.error), "check", checkup->ran ? check : "not_run");
}
