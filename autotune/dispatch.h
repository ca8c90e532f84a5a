/* A call's way from a canonical problem to a launch, through the table of plans. */
#ifndef AUTOTUNE_DISPATCH_H
#define AUTOTUNE_DISPATCH_H

#include "autotune/planner.h"

struct call_options {
    CUstream stream;
    bool has_mode; /* if not, the settings decide */
    enum tune_mode mode;
    CUdeviceptr workspace; /* the caller's; 0 for the library's */
    size_t workspace_bytes;
};

/* With a plan in the table this takes no lock and allocates nothing. */
status dispatch(const struct problem *problem, const void *operands,
                const struct call_options *options);

/* Plans as dispatch does, and says what workspace gives full speed. */
status dispatch_workspace(const struct problem *problem, const struct call_options *options,
                          size_t *bytes);

/* Has calls choose again where the mode `loaded` made do: the mode or the kernels have changed. */
void dispatch_dismiss_stand_ins(void);

#endif
