/* Between the public header's types and the library's own. */
#ifndef HOST_PUBLIC_H
#define HOST_PUBLIC_H

#include "autotune/settings.h"
#include "jitgemm.h"

static inline jit_status publish(status outcome)
{
    return outcome == STATUS_MISTAKE ? JIT_ERROR_COMPILE : (jit_status)outcome;
}

/* Of a valid value. JIT_TUNE_DEFAULT gives a mode that means nothing. */
enum tune_mode public_mode(jit_tune tune);

/* For a struct that starts with its size: that is at least `known`, and plausible. `name` is the
 * argument's, and `advice` ends the message. */
status public_check_size(const char *name, const char *type, const void *given, size_t known,
                         const char *advice);

/* The same for a struct that TYPE_init sets up and the library reads: unknown bytes must be 0. */
status public_check_struct(const char *name, const char *type, const void *given, size_t known);

#endif
