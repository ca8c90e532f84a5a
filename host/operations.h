/* The table of operations. */
#ifndef HOST_OPERATIONS_H
#define HOST_OPERATIONS_H

#include "autotune/operation.h"

/* Ends with NULL. Text that names no operation means the first. */
extern const struct operation *const operations[];

/* NULL if there is none of that name. */
const struct operation *operation_find(const char *name);

/* For a problem that the user wrote: makes it what a call would under the process's settings. */
status operation_apply_settings(struct problem *problem);

#endif
