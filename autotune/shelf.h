/* What a context has at hand: the kernels that plans have loaded, and the choices worth keeping.
 * A plan from here needs no disk, no compile, no load and no lock, so the mode `loaded` lives on
 * it. It grows with the modules and with the problems that were tuned or preloaded, not with calls.
 *
 * The context must be current. */
#ifndef AUTOTUNE_SHELF_H
#define AUTOTUNE_SHELF_H

#include "autotune/plan.h"

/* Keeps a new plan's kernel for other problems. Its choice of variant is kept too if it is `pinned`
 * or the first in its bucket. */
status shelf_keep(const struct plan *plan, enum plan_role role, bool pinned);

/* Keeps the kernel alone. */
status shelf_keep_kernel(const struct plan *plan);

/* The choice that was kept for this very problem. */
bool shelf_recall(struct context *context, const struct problem *problem, enum plan_role role,
                  struct plan *plan);

/* The nearest choice in the problem's bucket that is legal for it. */
bool shelf_borrow(struct context *context, const struct problem *problem, enum plan_role role,
                  struct plan *plan);

/* The model's best legal variant among the kept kernels: of one family, or of any for NULL.
 * STATUS_NOT_CACHED if there is none. */
status shelf_search(struct context *context, const struct problem *problem, enum plan_role role,
                    const struct family *family, struct plan *plan);

#endif
