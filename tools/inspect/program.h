/* Runs another program on data in memory, with no shell and no file on disk. */
#ifndef TOOLS_INSPECT_PROGRAM_H
#define TOOLS_INSPECT_PROGRAM_H

#include <stddef.h>

#include "jit/status.h"

struct program_input {
    const void *data;
    size_t size;
};

/* The paths under which the program finds its inputs. */
#define PROGRAM_FIRST_INPUT "/dev/fd/3"
#define PROGRAM_SECOND_INPUT "/dev/fd/4"

struct program {
    const char *const *words; /* ends with NULL. The first is looked for in PATH */
    struct program_input inputs[2];
    int worst_success; /* the highest exit status that is not a failure */
};

/* `printed` is its stdout, for the caller to free. STATUS_UNSUPPORTED if there is no such program.
 */
status program_run(const struct program *program, char **printed);

#endif
