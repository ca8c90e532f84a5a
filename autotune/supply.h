/* Plans for a program: from the context's shelf, else from the planner, and then onto the shelf.
 * The context must be current. These may change the thread's failure text even if they succeed. */
#ifndef AUTOTUNE_SUPPLY_H
#define AUTOTUNE_SUPPLY_H

#include "autotune/planner.h"

struct order {
    struct context *context;
    const struct problem *problem;
    enum tune_mode mode;
    CUstream stream;
};

/* `stands_in` says that the mode `loaded` had to make do with a kernel chosen for another problem.
 */
status supply_plan(const struct order *order, enum plan_role role, struct plan *plan,
                   bool *stands_in);

/* Loads all that calls of the problem may run, and the plain family for its other sizes. In the
 * mode `loaded` it works as in `estimate`. Raises `workspace_bytes` to what the problem wants. */
status supply_preload(const struct order *order, size_t *workspace_bytes);

/* Loads only the plain family, if that is cached. */
status supply_preload_plain(struct context *context, const struct problem *problem);

/* After preloading: allocates what a launch would otherwise have to, and might wait for. */
status supply_reserve(struct context *context, size_t workspace_bytes);

#endif
