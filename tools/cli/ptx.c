/* jitgemm ptx: the code of the kernel that a call would run. */
#include <stdio.h>
#include <stdlib.h>

#include "jit/build.h"
#include "tools/cli/command.h"
#include "tools/cli/output.h"
#include "tools/cli/planning.h"

struct kernel {
    struct variant variant;
    const struct binary *binary;
    const char *origin;
};

static status choose(const struct planning *planning, const struct problem *problem,
                     struct kernel *kernel)
{
    const struct target *target = &planning->target;
    if (!planning->variant) {
        enum origin origin = ORIGIN_MODEL;
        TRY(planner_predict(problem, target, &kernel->variant, &kernel->binary, &origin));
        kernel->origin = planning_origin_name(origin);
        return STATUS_OK;
    }
    TRY(variant_parse(problem->operation, planning->variant, &kernel->variant));
    const char *objection = variant_objection(&kernel->variant, problem, target);
    if (objection)
        return FAIL(STATUS_UNSUPPORTED, "%s cannot serve this problem on %s: %s", planning->variant,
                    target->arch, objection);
    kernel->origin = planning_forced;
    struct recipe recipe = variant_recipe(&kernel->variant, problem, target);
    return build_one(&recipe, &kernel->binary);
}

static status print_ptx(const struct options *options, struct workload *workload)
{
    if (workload->count != 1)
        return FAIL(STATUS_INVALID, "ptx takes one problem, not %d", workload->count);
    const struct problem *problem = &workload->jobs[0].problem;
    struct planning planning;
    struct kernel kernel;
    TRY(planning_open(options, workload, planning_advise_arch, &planning));
    TRY(choose(&planning, problem, &kernel));

    char *text = NULL;
    struct recipe recipe = variant_recipe(&kernel.variant, problem, &planning.target);
    TRY(build_ptx(&recipe, kernel.binary->compiler, &text));
    struct variant_text variant = variant_format(&kernel.variant);
    status outcome = STATUS_OK;
    if (options->json) {
        outcome = output_json(json_pack("{ss ss ss ss ss}", "problem", problem_format(problem).text,
                                        "arch", planning.target.arch, "variant", variant.text,
                                        "origin", kernel.origin, "ptx", text));
    } else {
        output_note("%s for %s (origin: %s)", variant.text, planning.target.arch, kernel.origin);
        fputs(text, stdout);
    }
    free(text);
    return outcome;
}

static status ptx(const struct options *options)
{
    return workload_with_distinct(options, print_ptx);
}

const struct verb ptx_verb = {
    .name = "ptx",
    .arguments = "PROBLEM",
    .summary = "Print the PTX of the kernel that a call would run",
    .details = "That is the winner in the problem's tuning record, or else the cost model's first "
               "choice: this verb never tunes. The variant is named on stderr.",
    .flags = FLAG_DTYPE | FLAG_TRANS | FLAG_ARCH | FLAG_VARIANT | FLAG_JSON,
    .run = ptx,
};
