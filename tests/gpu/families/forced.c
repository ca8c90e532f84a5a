#include "forced.h"

#include "support/guarded.h"

/* Makes the call row-major, as jit_gemm_ex would for operands at these addresses. */
static void make_canonical(const struct call *call, void *const addresses[ROLES],
                           struct problem *problem, struct gemm_operands *operands)
{
    jit_gemm_args args = call_args(call, addresses);
    bool needed = false;
    if (gemm_canonical_ex(&args, problem, operands, &needed) != STATUS_OK)
        fail_msg("%s, in %s", failure_text(), call_format(call).text);
    assert_true(needed);
}

struct problem problem_of(const struct call *call)
{
    /* Only the alignment of an address is part of a problem. */
    const CUdeviceptr far = 1ULL << 40;
    void *addresses[ROLES] = {0};
    for (enum role role = 0; role < ROLES; role++) {
        struct matrix_shape shape = call_shape(call, role);
        if (call_has(call, role))
            addresses[role] =
                gpu_pointer((role + 1) * far + shape.placement.offset * element_bytes(shape.dtype));
    }
    struct problem problem;
    struct gemm_operands operands;
    make_canonical(call, addresses, &problem, &operands);
    return problem;
}

struct gemm_operands operands_at(const struct call *call, void *const addresses[ROLES])
{
    struct problem problem;
    struct gemm_operands operands;
    make_canonical(call, addresses, &problem, &operands);
    return operands;
}

struct gemm_operands operands_of(const struct product *product)
{
    return operands_at(&product->call, product->addresses);
}

bool force(struct context *context, const struct call *call, const struct variant *variant,
           struct plan *plan)
{
    struct problem problem = problem_of(call);
    gpu_watch("%s\n    problem %s\n    variant %s", call_format(call).text,
              problem_format(&problem).text, variant_format(variant).text);
    return variant_load(context, &problem, variant, plan);
}

bool forced_queue(const struct plan *plan, const struct product *product, CUstream stream)
{
    struct gemm_operands operands = operands_of(product);
    return was_launched(plan_launch(plan, &operands, stream));
}

static bool is_right_in(const struct plan *plan, struct product *product, struct guarded workspace,
                        CUstream stream)
{
    struct gemm_operands operands = operands_of(product);
    matrix_reset(&product->d);
    return was_launched(
               plan_launch_in(plan, &operands, workspace.address, workspace.bytes, stream)) &&
           product_is_right(product, stream);
}

static bool is_right_in_own_memory(const struct plan *plan, struct product *product,
                                   CUstream stream)
{
    if (plan->workspace_bytes == 0)
        return is_right_in(plan, product, (struct guarded){0}, stream);
    if (!plan_needs_workspace(plan) && !is_right_in(plan, product, (struct guarded){0}, stream)) {
        print_error("    that was without its workspace\n");
        return false;
    }
    struct guarded workspace = guarded_open(plan->workspace_bytes);
    bool right = is_right_in(plan, product, workspace, stream);
    return guarded_close(&workspace) && right;
}

bool forced_is_right(struct context *context, const struct variant *variant,
                     struct product *product, CUstream stream)
{
    struct plan plan;
    if (!force(context, &product->call, variant, &plan) ||
        !is_right_in_own_memory(&plan, product, stream))
        return false;
    matrix_reset(&product->d);
    if (!forced_queue(&plan, product, stream))
        return false;
    GPU(StreamSynchronize, stream);
    return matrix_repeats(&product->d);
}
