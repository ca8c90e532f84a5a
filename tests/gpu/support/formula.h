/* Callers' epilogues, each with a twin on the host. They repeat with the periods of a motif. */
#ifndef TESTS_GPU_SUPPORT_FORMULA_H
#define TESTS_GPU_SUPPORT_FORMULA_H

#include "bounded.h"

struct formula_arguments {
    struct bounded acc, in[JIT_EXTRAS], s[JIT_EXTRAS];
    int64_t batch, row, col; /* each within its period */
};

struct formula {
    const char *text;
    struct bounded (*twin)(const struct formula_arguments *);
    unsigned inputs; /* a bit for each extra input that the text names */
};

enum { FORMULA_SCALE, FORMULA_POSITION, FORMULA_ALL_INPUTS, FORMULA_MASK, FORMULAS };
extern const struct formula formulas[FORMULAS];

#endif
