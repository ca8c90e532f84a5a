/* Calls queued back to back, each depending on the one before. One factor is always a permutation,
 * so that the numbers stay small and exact and the host can follow cheaply. */
#ifndef TESTS_GPU_FAMILIES_CHAIN_H
#define TESTS_GPU_FAMILIES_CHAIN_H

#include "forced.h"

/* P is the permutation. The others have the shape of D. */
enum buffer { P, X, Y, Z, W, BUFFERS };
enum { MOST_CYCLE = 4 };

/* d = a * transposed b + beta * d, where a or b is P; b unless D is square. */
struct step {
    enum buffer d, a, b;
    enum buffer residual; /* P for none */
};

/* Steps that repeat. If they have residuals and D's type is alpha's, a residual's first element is
 * the device's alpha too. */
struct script {
    const char *name;
    double beta;
    int cycle;
    struct step steps[MOST_CYCLE];
};

struct chain {
    const struct script *script;
    struct call call;
    struct matrix buffers[BUFFERS];
    struct motif values[BUFFERS]; /* at the end */
};

/* The call of each step, from one of trans nt with n = k and D placed as A and B are. */
struct call chain_call(const struct script *script, struct call model);

void chain_open(struct chain *chain, const struct script *script, const struct call *call);
void chain_close(struct chain *chain);

struct gemm_operands chain_operands(const struct chain *chain, int step);

/* Runs it from the start, on the stream or in a graph. */
bool chain_is_right(struct chain *chain, const struct plan *plan, bool captured, CUstream stream);

#endif
