/* The public calls for a user's kernel. */
#include <string.h>

#include "autotune/dispatch.h"
#include "host/kernel/kernel.h"
#include "host/public.h"
#include "kernels_src/kernel/trial.h"

jit_status jit_kernel_open(const char *path, const char *text, const jit_kernel **kernel)
{
    if (!kernel)
        return publish(FAIL(STATUS_INVALID, "kernel is NULL"));
    *kernel = NULL;
    if (!path || !path[0])
        return publish(FAIL(STATUS_INVALID, "path is NULL or empty"));
    const struct kernel *opened = NULL;
    status outcome = kernel_open(path, text, &opened);
    *kernel = (const jit_kernel *)opened;
    return publish(outcome);
}

static int64_t read_size(const struct value_type *type, const void *value)
{
    uint64_t bits = 0;
    memcpy(&bits, value, (size_t)type->bytes);
    int spare = 64 - 8 * type->bytes;
    return type->kind == TRIAL_SIGNED ? (int64_t)(bits << spare) >> spare : (int64_t)bits;
}

static status launch(const struct kernel *kernel, void *const *arguments, int count,
                     CUstream stream)
{
    if (!kernel || !arguments)
        return FAIL(STATUS_INVALID, "%s is NULL", kernel ? "arguments" : "kernel");
    const struct declarations *declarations = &kernel->file.declarations;
    if (count != declarations->argument_count)
        return FAIL(STATUS_INVALID, "count is %d, but %s takes %d arguments", count,
                    declarations->kernel.name, declarations->argument_count);
    for (int i = 0; i < count; i++)
        if (!arguments[i])
            return FAIL(STATUS_INVALID, "arguments[%d] is NULL, but must point to the value of %s",
                        i, declarations->arguments[i].name.text);
    struct problem problem = {&kernel->operation};
    for (int i = 0; i < declarations->size_count; i++) {
        int index = declarations->sizes[i];
        problem.values[i] = read_size(declarations->arguments[index].type, arguments[index]);
    }
    TRY(kernel->operation.settle(&problem));
    return dispatch(&problem, arguments, &(struct call_options){.stream = stream});
}

jit_status jit_kernel_launch(const jit_kernel *kernel, void *const *arguments, int count,
                             struct CUstream_st *stream)
{
    return publish(launch((const struct kernel *)kernel, arguments, count, stream));
}
