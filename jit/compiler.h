/* NVRTC, opened on first need. */
#ifndef JIT_COMPILER_H
#define JIT_COMPILER_H

#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "jit/recipe.h"

enum { COMPILER_VERSION_SIZE = 24 };

struct compiler {
    char version[COMPILER_VERSION_SIZE]; /* with the patch level: 13.0.88 */
    char path[PATH_MAX];
};

/* Opens the library that JITGEMM_NVRTC names, else the first one found whose major version the
 * driver can run. The outcome is kept. `compiler` may be NULL. */
status compiler_load(const struct compiler **compiler);

/* Whether this process has opened NVRTC. */
bool compiler_is_loaded(void);

/* Whether the NVRTC that compiler_load opened compiles for 10 * major + minor. */
bool compiler_knows(int capability);

/* What one compile gives. The holder frees it with compilation_free. */
struct compilation {
    char *cubin;
    size_t cubin_size;
    char *ptx;
    char *log; /* with ptxas's report */
};

/* NVRTC needs a deeper stack than a caller's thread may have. This starts a thread with one. */
status compiler_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* Only for a thread with a deep stack, such as those of jit/build.h. */
status compiler_run(const struct recipe *recipe, struct compilation *result);
void compilation_free(struct compilation *compilation);

/* Every option that NVRTC of that version gets for the recipe, one to a line. Loads nothing. */
void compiler_print_options(const struct recipe *recipe, const char *version, FILE *file);

#endif
