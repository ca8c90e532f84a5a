#include "autotune/plan.h"

#include "jit/build.h"

status plan_make(struct context *context, const struct problem *problem,
                 const struct variant *variant, const struct binary *binary, struct plan *plan)
{
    *plan = (struct plan){.context = context, .problem = *problem, .variant = *variant};
    return variant->family->prepare(plan, binary);
}

status plan_force(struct context *context, const struct problem *problem,
                  const struct variant *variant, struct plan *plan)
{
    const char *objection = variant_objection(variant, problem, &context->target);
    if (objection)
        return FAIL(STATUS_UNSUPPORTED, "%s cannot serve %s: %s", variant_format(variant).text,
                    problem_format(problem).text, objection);
    struct recipe recipe = variant_recipe(variant, problem, &context->target);
    const struct binary *binary = NULL;
    TRY(build_one(&recipe, &binary));
    return plan_make(context, problem, variant, binary, plan);
}
