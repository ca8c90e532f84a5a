/* From the public arguments to a problem and its operands. */
#ifndef HOST_QUANTISE_ARGUMENTS_H
#define HOST_QUANTISE_ARGUMENTS_H

#include "host/quantise/quantise.h"

/* Canonical, but its sizes may be 0. It asks of addresses only whether they are NULL. */
status quantise_read_problem(const jit_quantise_args *args, int action, struct quantise *quantise);

/* For that problem, if no size is 0. `packed` is only for packing. */
status quantise_read_call(const jit_quantise_args *args, const struct quantise *quantise,
                          void *packed, struct quantise_call *call);

#endif
