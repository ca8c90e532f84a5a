/* The checks on one tensor of a call. */
#ifndef HOST_ATTENTION_TENSOR_H
#define HOST_ATTENTION_TENSOR_H

#include "host/attention/problem.h"

/* The tensor's idle strides are dropped, and those of earlier roles are in the call. */
status tensor_check(struct attention_call *call, enum tensor_role role,
                    const struct tensor_shape *shape);

/* Of 16-bit elements: whether its rows can move 16 bytes at a time, and through a tensor map. */
bool tensor_is_aligned(const struct attention_tensor *tensor);

#endif
