/* A plan is a variant loaded into a context and ready to launch for one problem. */
#ifndef AUTOTUNE_PLAN_H
#define AUTOTUNE_PLAN_H

#include <stdalign.h>

#include "autotune/variant.h"

enum { PLAN_STATE_SIZE = 384 };

/* Plain data: it may be copied, and is valid until its context is released. */
struct plan {
    struct context *context;
    struct problem problem;
    struct variant variant;
    alignas(8) unsigned char state[PLAN_STATE_SIZE]; /* the family's */
};

/* The context must be current, and the variant legal for the problem. */
status plan_make(struct context *context, const struct problem *problem,
                 const struct variant *variant, const struct binary *binary, struct plan *plan);

/* As plan_make, after checking that the variant is legal and building its binary. */
status plan_force(struct context *context, const struct problem *problem,
                  const struct variant *variant, struct plan *plan);

static inline status plan_launch(const struct plan *plan, const void *operands, CUstream stream)
{
    return plan->variant.family->launch(plan, operands, stream);
}

#endif
