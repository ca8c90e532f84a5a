/* A folder for one test's kernel files, with an empty cache in it. */
#ifndef TESTS_GPU_OWN_WORKSHOP_H
#define TESTS_GPU_OWN_WORKSHOP_H

#include <jansson.h>

#include "../support/gpu.h"

/* A test's first line: as gpu_require, and the folder becomes the current one. */
void workshop_enter(void);

void workshop_write(const char *name, const char *text);

/* Runs a program with its stderr left as it is, and gives its exit status and what it printed,
 * which lasts until the next run. `words` ends with NULL. */
int workshop_run(const char *const *words, const char **printed);

/* The one result of `jitgemm tune --json`, whether it succeeded or not. It lasts likewise. */
const json_t *workshop_tune(const char *problem, const char *option);

/* The reason why the result's variant with that text was rejected, or "" if it was timed. */
const char *workshop_rejection(const json_t *result, const char *variant);

/* A path of the build, unless the environment variable gives another. */
const char *workshop_path(const char *variable, const char *built);

#define assert_mentions(text, part)                                                                \
    do {                                                                                           \
        if (!(text) || !strstr(text, part))                                                        \
            fail_msg("\"%s\" is not in \"%s\"", part, (text) ? (text) : "");                       \
    } while (0)

#endif
