#include "autotune/plan.h"

#include "jit/build.h"
#include "jit/workspace.h"

status plan_make(struct context *context, const struct problem *problem,
                 const struct variant *variant, const struct binary *binary, struct plan *plan)
{
    *plan = (struct plan){
        .context = context, .problem = *problem, .variant = *variant, .binary = binary};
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

bool plan_needs_workspace(const struct plan *plan)
{
    return variant_needs_workspace(&plan->variant, &plan->problem);
}

status plan_launch_in(const struct plan *plan, const void *operands, CUdeviceptr workspace,
                      size_t bytes, CUstream stream)
{
    bool suffices = workspace && bytes >= plan->workspace_bytes;
    if (!suffices && plan->workspace_bytes > 0 && plan_needs_workspace(plan))
        return FAIL(STATUS_NO_MEMORY, "there is no room for a workspace of %zu bytes",
                    plan->workspace_bytes);
    return plan->variant.family->launch(plan, operands, suffices ? workspace : 0, stream);
}

status plan_launch(const struct plan *plan, const void *operands, CUstream stream)
{
    size_t bytes = plan->workspace_bytes;
    struct workspace workspace = {0};
    if (bytes > 0)
        TRY(workspace_take(plan->context, stream, bytes, &workspace));
    return workspace_give_back(&workspace,
                               plan_launch_in(plan, operands, workspace.address, bytes, stream));
}
