/* JITGEMM_DUMP_DIR: a folder for each kernel, with all that went into NVRTC and all that came out.
 */
#ifndef JIT_DUMP_H
#define JIT_DUMP_H

#include "jit/compiler.h"

/* Does nothing unless the variable is set. Parts that are NULL are left out. A failure is only
 * logged, and the thread's failure text is left alone. */
void dump_kernel(const struct recipe *recipe, const char *compiler,
                 const struct compilation *parts);

/* What compiler_print_options prints, for the caller to free; NULL if out of memory. */
char *dump_options(const struct recipe *recipe, const char *compiler);

#endif
