#include "spy.h"

#include "jit/numbers.h"

static struct {
    CUfunction function; /* whose arguments are wanted, if any */
    struct persistent_arguments arguments;
    int64_t largest_grid;
    CUdeviceptr workspace;
} seen;

static CUresult CUDAAPI intercept(const CUlaunchConfig *config, CUfunction function,
                                  void **parameters, void **extra)
{
    (void)extra;
    if (function == seen.function)
        memcpy(&seen.arguments, parameters[0], sizeof seen.arguments);
    seen.largest_grid =
        max64(seen.largest_grid, (int64_t)config->gridDimX * config->gridDimY * config->gridDimZ);
    return CUDA_SUCCESS;
}

static void watch_launch(const struct plan *plan, const struct gemm_operands *operands,
                         CUstream stream, CUfunction function)
{
    PFN_cuLaunchKernelEx_v11060 real = cu.LaunchKernelEx;
    memset(&seen, 0, sizeof seen);
    seen.function = function;
    cu.LaunchKernelEx = intercept;
    status outcome = plan_launch(plan, operands, stream);
    cu.LaunchKernelEx = real;
    assert_ok(outcome);
}

struct stream_schedule spy_schedule(const struct plan *plan, const struct gemm_operands *operands,
                                    CUstream stream)
{
    assert_ptr_equal(plan->variant.family, &gemm_persistent);
    struct recipe recipe = variant_recipe(&plan->variant, &plan->problem, &plan->context->target);
    CUfunction function = NULL;
    assert_ok(context_function(plan->context, binary_find(&recipe, NULL), "gemm", &function));
    watch_launch(plan, operands, stream, function);
    return seen.arguments.schedule;
}

static status note_workspace(const struct plan *plan, const void *operands, CUdeviceptr workspace,
                             CUstream stream)
{
    (void)plan, (void)operands, (void)stream;
    seen.workspace = workspace;
    return STATUS_OK;
}

void *spy_workspace(const struct plan *plan, const struct gemm_operands *operands, CUstream stream)
{
    struct family family = *plan->variant.family;
    struct plan spied = *plan;
    family.launch = note_workspace;
    spied.variant.family = &family;
    watch_launch(&spied, operands, stream, NULL);
    return gpu_pointer(seen.workspace);
}

int64_t spy_largest_grid(const struct plan *plan, const struct gemm_operands *operands,
                         CUstream stream)
{
    watch_launch(plan, operands, stream, NULL);
    return seen.largest_grid;
}
