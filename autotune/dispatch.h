/* A call's way from a canonical problem to a launch, through the table of plans. */
#ifndef AUTOTUNE_DISPATCH_H
#define AUTOTUNE_DISPATCH_H

#include "autotune/problem.h"

/* With a plan in the table this takes no lock and allocates nothing. */
status dispatch(const struct problem *problem, const void *operands, CUstream stream);

/* Forgets the context's plans. No other thread may be in dispatch. */
void dispatch_release(const struct context *context);

#endif
