/* Which kernel is meant when somebody asks to see a problem's code. */
#ifndef HOST_CODE_H
#define HOST_CODE_H

#include "autotune/planner.h"

struct choice {
    struct variant variant;
    struct recipe recipe;
    const struct binary *binary;
    enum origin origin; /* unless the variant was named */
};

/* As variant_parse, but a family's name alone, if its defaults cannot serve the problem, means the
 * first in rank of its variants that can. The result may still be illegal. */
status code_read_variant(const struct problem *problem, const struct target *target,
                         const char *text, struct variant *variant);

/* The variant that the text names or, for NULL, the one that a call would run if it did not tune.
 * Compiles it if need be, and needs no GPU. */
status code_choose(const struct problem *problem, const struct target *target, const char *variant,
                   struct choice *choice);

#endif
