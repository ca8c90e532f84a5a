#include "spy.h"

/* Where the next launch's arguments go; NULL once they have. */
static void *destination;
static size_t destination_size;

static CUresult CUDAAPI intercept(const CUlaunchConfig *config, CUfunction function,
                                  void **parameters, void **extra)
{
    (void)config, (void)function, (void)extra;
    if (destination)
        memcpy(destination, parameters[0], destination_size);
    destination = NULL;
    return CUDA_SUCCESS;
}

static void copy_first_arguments(const struct plan *plan, const struct gemm_operands *operands,
                                 CUstream stream, void *arguments, size_t size)
{
    PFN_cuLaunchKernelEx_v11060 real = cu.LaunchKernelEx;
    destination = arguments;
    destination_size = size;
    cu.LaunchKernelEx = intercept;
    status outcome = plan_launch(plan, operands, stream);
    cu.LaunchKernelEx = real;
    destination = NULL;
    assert_ok(outcome);
}

struct stream_schedule spy_schedule(const struct plan *plan, const struct gemm_operands *operands,
                                    CUstream stream)
{
    struct persistent_arguments arguments = {0};
    assert_ptr_equal(plan->variant.family, &gemm_persistent);
    copy_first_arguments(plan, operands, stream, &arguments, sizeof arguments);
    return arguments.schedule;
}

void *spy_workspace(const struct plan *plan, const struct gemm_operands *operands, CUstream stream)
{
    if (plan->variant.family != &gemm_split) {
        struct stream_schedule schedule = spy_schedule(plan, operands, stream);
        return schedule.pieces > 0 ? schedule.workspace : NULL;
    }
    struct split_arguments arguments = {0};
    copy_first_arguments(plan, operands, stream, &arguments, sizeof arguments);
    return arguments.partials;
}
