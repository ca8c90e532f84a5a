/* The public calls that belong to no operation. */
#include <string.h>

#include "autotune/plan_table.h"
#include "autotune/record.h"
#include "host/public.h"
#include "jit/counters.h"

const char *jit_last_error(void)
{
    return failure_text();
}

jit_status jit_read_counters(jit_counters *counters)
{
    status outcome = public_check_size("counters", "jit_counters", counters, sizeof *counters,
                                       "set it to sizeof (jit_counters)");
    if (outcome != STATUS_OK)
        return publish(outcome);
    memset(counters + 1, 0, counters->size - sizeof *counters);
    *counters = (jit_counters){
        .size = counters->size,
        .hits = counter_read(COUNTER_HITS),
        .first_calls = counter_read(COUNTER_COLD),
        .misses = counter_read(COUNTER_MISSES),
        .compiles = counter_read(COUNTER_COMPILED),
        .tunings = counter_read(COUNTER_TUNED),
        .loads = counter_read(COUNTER_LOADED),
        .fallbacks = counter_read(COUNTER_FALLBACKS),
    };
    return JIT_OK;
}

jit_status jit_release(void)
{
    /* Nothing is held before the driver is wanted, so until then no lock is taken that a fork could
     * leave behind. */
    status forked = driver_check_fork();
    if (forked != STATUS_OK || !driver_was_wanted())
        return publish(forked);

    status outcome = STATUS_OK;
    struct context *context = context_current();
    if (context) {
        /* If this fails the context runs nothing more, and letting go is still right. */
        outcome = driver_check(cu.CtxSynchronize(), "cuCtxSynchronize");
        plan_table_release(context);
        context_release(context);
    }
    context_sweep();
    binary_release_all();
    record_release_all();
    return publish(outcome);
}
