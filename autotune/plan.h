/* A plan is a variant loaded into a context and ready to launch for one problem. */
#ifndef AUTOTUNE_PLAN_H
#define AUTOTUNE_PLAN_H

#include <stdalign.h>

#include "autotune/variant.h"

enum { PLAN_STATE_SIZE = 768 };

/* A spare runs when there is no room for a workspace that the main plan needs. */
enum plan_role { PLAN_MAIN, PLAN_SPARE };

/* Plain data: it may be copied, and is valid until its context is released. */
struct plan {
    struct context *context;
    struct problem problem;
    struct variant variant;
    const struct binary *binary; /* only until binary_release_all; a launch does not read it */
    size_t workspace_bytes;      /* for full speed */
    alignas(8) unsigned char state[PLAN_STATE_SIZE]; /* the family's */
};

/* The context must be current, and the variant legal for the problem. */
status plan_make(struct context *context, const struct problem *problem,
                 const struct variant *variant, const struct binary *binary, struct plan *plan);

/* As plan_make, after checking that the variant is legal and building its binary. */
status plan_force(struct context *context, const struct problem *problem,
                  const struct variant *variant, struct plan *plan);

bool plan_needs_workspace(const struct plan *plan);

/* With the library's workspace. STATUS_NO_MEMORY, with nothing queued, if the plan needs one and
 * the GPU has no room. */
status plan_launch(const struct plan *plan, const void *operands, CUstream stream);

/* The same with the caller's, of any size. */
status plan_launch_in(const struct plan *plan, const void *operands, CUdeviceptr workspace,
                      size_t bytes, CUstream stream);

#endif
