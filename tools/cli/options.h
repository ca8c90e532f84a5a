/* The command line after the verb. Each flag is defined once, and a verb lists those it takes. */
#ifndef TOOLS_CLI_OPTIONS_H
#define TOOLS_CLI_OPTIONS_H

#include <stdbool.h>

#include "jit/status.h"

/* Bits, and also argp's keys: those above a byte have no short form. */
enum flag {
    FLAG_DTYPE = 1 << 8,
    FLAG_TRANS = 1 << 9,
    FLAG_TUNE = 1 << 10,
    FLAG_ARCH = 1 << 11,
    FLAG_VARIANT = 1 << 12,
    FLAG_GROUP = 1 << 13,
    FLAG_APART = 1 << 14,
    FLAG_CHART = 1 << 15,
    FLAG_CSV = 1 << 16,
    FLAG_JSON = 1 << 17,
};

/* The strings are argv's, and NULL for a flag that was not given. */
struct options {
    char **arguments;
    int argument_count;
    const char *dtype, *trans, *tune, *arch, *variant, *group, *chart;
    bool apart, csv, json;
};

struct verb {
    const char *name;
    const char *arguments; /* for the usage line; NULL if it takes none, else it needs one */
    const char *summary;
    const char *details;
    int flags;
    status (*run)(const struct options *options);
};

/* argv[0] is the verb. Help and a malformed command line end the process. */
status options_parse(const struct verb *verb, int argc, char **argv, struct options *options);

#endif
