/* From a call's arguments to a canonical problem and its operands. */
#ifndef HOST_ATTENTION_ARGUMENTS_H
#define HOST_ATTENTION_ARGUMENTS_H

#include "host/attention/problem.h"
#include "jitgemm.h"

/* If the call has no rows, `*needed` is false and the other results mean nothing. */
status attention_canonical(const jit_attention_args *args, struct problem *problem,
                           struct attention_call *call, bool *needed);

#endif
