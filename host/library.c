/* The public calls that belong to no operation. */
#include <assert.h>

#include "autotune/dispatch.h"
#include "autotune/record.h"
#include "jitgemm.h"

#define SAME_VALUE(public, private) static_assert((int)(public) == (int)(private), #public)
SAME_VALUE(JIT_OK, STATUS_OK);
SAME_VALUE(JIT_ERROR_INVALID, STATUS_INVALID);
SAME_VALUE(JIT_ERROR_UNSUPPORTED, STATUS_UNSUPPORTED);
SAME_VALUE(JIT_ERROR_NO_DEVICE, STATUS_NO_DEVICE);
SAME_VALUE(JIT_ERROR_NO_COMPILER, STATUS_NO_COMPILER);
SAME_VALUE(JIT_ERROR_COMPILE, STATUS_COMPILE);
SAME_VALUE(JIT_ERROR_DRIVER, STATUS_DRIVER);
SAME_VALUE(JIT_ERROR_NO_MEMORY, STATUS_NO_MEMORY);
SAME_VALUE(JIT_ERROR_NOT_CACHED, STATUS_NOT_CACHED);

const char *jit_last_error(void)
{
    return failure_text();
}

jit_status jit_release(void)
{
    status outcome = STATUS_OK;
    struct context *context = context_current();
    if (context) {
        /* If this fails the context runs nothing more, and letting go is still right. */
        outcome = driver_check(cu.CtxSynchronize(), "cuCtxSynchronize");
        dispatch_release(context);
        context_release(context);
    }
    binary_release_all();
    record_release_all();
    return (jit_status)outcome;
}
