#include "tools/cli/planning.h"

#include <stdio.h>
#include <stdlib.h>

#include "host/code.h"
#include "jit/build.h"
#include "jit/counters.h"
#include "jit/span.h"
#include "tools/cli/output.h"
#include "tools/cli/tune_guard.h"

const char planning_forced[] = "forced";
const char planning_advise_arch[] =
    "To compile without a GPU, name one with --arch, as in --arch sm_90";
const char planning_advise_gpu[] = "This verb needs a GPU; 'jitgemm info' shows what is missing";

status planning_mode(const struct options *options, enum tune_mode *mode)
{
    return options->tune ? tune_mode_parse("--tune", options->tune, mode)
                         : tune_mode_from_environment(mode);
}

const char *planning_origin_name(enum origin origin)
{
    static const char *const names[] = {
        [ORIGIN_RECORD] = "record",
        [ORIGIN_NEIGHBOUR] = "neighbour",
        [ORIGIN_TUNED] = "tuned",
        [ORIGIN_MODEL] = "model",
    };
    return names[origin];
}

const char *planning_runs_as(const struct target *target)
{
    return target->through_ptx ? target->arch : NULL;
}

const char *planning_why_runs_as(void)
{
    const char *arch = getenv("JITGEMM_ARCH");
    return arch && arch[0] ? "JITGEMM_ARCH" : "the fallback for an older NVRTC";
}

struct gpu_title planning_gpu_title(const struct target *target)
{
    struct gpu_title title;
    snprintf(title.text, sizeof title.text, "%s%s%s", target->gpu,
             target->through_ptx ? " as " : "", target->through_ptx ? target->arch : "");
    return title;
}

status planning_open(const struct options *options, const struct workload *workload,
                     const char *advice, struct planning *planning)
{
    *planning =
        (struct planning){.variant = options->variant, .for_profiler = options->given & FLAG_ONCE};
    TRY(planning_mode(options, &planning->request.mode));
    /* A new process has loaded nothing. */
    if (planning->request.mode == TUNE_LOADED)
        planning->request.mode = TUNE_CACHED;
    for (int i = 0; options->variant && i < workload->count; i++) {
        struct variant variant;
        if (variant_parse(workload->jobs[i].problem.operation, options->variant, &variant) !=
            STATUS_OK)
            return FAIL(STATUS_INVALID, "--variant: %s", failure_text());
    }
    if (options->arch)
        return target_from_arch(options->arch, &planning->target);

    /* The default stream's context is never pushed, so there is nothing to leave. */
    struct scope scope;
    status outcome = context_enter(NULL, &scope);
    if (outcome == STATUS_NO_DEVICE)
        return FAIL(outcome, "%s. %s", failure_text(), advice);
    TRY(outcome);
    planning->context = scope.context;
    planning->target = scope.context->target;
    if (planning->target.through_ptx)
        output_note("%s is in force: %s runs %s's kernels", planning_why_runs_as(),
                    planning->target.gpu, planning->target.arch);
    return STATUS_OK;
}

/* A race under a profiler would take long, and leave a false record. */
static status plan_for_profiler(const struct planning *planning, const struct problem *problem,
                                struct planned *planned)
{
    struct choice choice;
    TRY(code_choose(problem, &planning->target, planning->variant, &choice));
    planned->origin = planning->variant ? planning_forced : planning_origin_name(choice.origin);
    choice.recipe.line_info = true;
    TRY(build_one(&choice.recipe, &choice.binary));
    return plan_make(planning->context, problem, &choice.variant, choice.binary, &planned->plan);
}

status planning_guard(const struct options *options, const struct workload *workload, bool exact)
{
    struct request request = {.exact = exact};
    TRY(planning_mode(options, &request.mode));
    if (options->given & (FLAG_ARCH | FLAG_VARIANT | FLAG_ONCE))
        return STATUS_OK;
    return guard_tune(workload, &request, 0);
}

/* It must not be raced again here, where a crash would be the end. */
static status plan_guarded(const struct planning *planning, const struct problem *problem,
                           const struct guarded *guarded, struct planned *planned)
{
    if (guarded->outcome != STATUS_OK)
        return FAIL(guarded->outcome, "%s", guarded->failure);
    enum origin origin = ORIGIN_MODEL;
    planned->origin = planning_origin_name(guarded->origin);
    return planner_plan(planning->context, problem, &(struct request){TUNE_ESTIMATE},
                        &planned->plan, &origin);
}

static status make_plan(const struct planning *planning, const struct problem *problem,
                        struct planned *planned)
{
    if (planning->for_profiler)
        return plan_for_profiler(planning, problem, planned);
    if (planning->variant) {
        struct variant variant;
        planned->origin = planning_forced;
        TRY(code_read_variant(problem, &planning->target, planning->variant, &variant));
        return plan_force(planning->context, problem, &variant, &planned->plan);
    }
    enum origin origin = ORIGIN_MODEL;
    TRY(planner_plan(planning->context, problem, &planning->request, &planned->plan, &origin));
    planned->origin = planning_origin_name(origin);
    return STATUS_OK;
}

status planning_plan(const struct planning *planning, const struct problem *problem,
                     struct planned *planned)
{
    long compiled = counter_read(COUNTER_COMPILED);
    double start = span_now();
    struct guarded guarded = {0};
    status outcome = guard_find(problem, &guarded)
                         ? plan_guarded(planning, problem, &guarded, planned)
                         : make_plan(planning, problem, planned);
    planned->seconds = span_now() - start + guarded.seconds;
    planned->compiled = counter_read(COUNTER_COMPILED) - compiled + guarded.compiled;
    planned->compiler_loaded = compiler_is_loaded() || guarded.compiled > 0;
    return outcome;
}
