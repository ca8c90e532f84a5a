/* What cost models know of an architecture. */
#ifndef HOST_RATES_H
#define HOST_RATES_H

#include "jit/target.h"

/* Multiply-adds of one SM in a cycle: in f32, in f64 at its fastest, and through mma.sync with
 * 16-bit inputs and fp32 sums. */
struct sm_rates {
    double f32, f64, mma;
};

struct sm_rates sm_rates_of(const struct target *target);

#endif
