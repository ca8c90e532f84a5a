/* What a call, a text and a trial of attention must agree on: legal problems and their tensors. */
#ifndef HOST_ATTENTION_PROBLEM_H
#define HOST_ATTENTION_PROBLEM_H

#include "host/attention/attention.h"

struct problem attention_problem(const struct attention *attention);

/* Refuses sizes and combinations that no kernel serves. Sizes may be 0, but not negative. */
status attention_check(const struct attention *attention);

/* Of a checked problem: clears what cannot change the result. */
void attention_make_canonical(struct attention *attention);

status attention_settle(struct problem *problem);

/* The problem's part of a call: no tensors, lengths, pages, scale or cap. */
struct attention_call attention_call_for(const struct attention *attention);

enum tensor_role { TENSOR_Q, TENSOR_K, TENSOR_V, TENSOR_MASK, TENSOR_OUT, TENSOR_LSE, TENSORS };

/* How many steps are taken along each stride, and the elements of a row. Packed sequences count as
 * one batch of full ones, and a cache as the pages that full sequences fill. */
struct tensor_shape {
    int64_t batches, heads, rows, columns;
    int element_bytes;
    bool packed, paged;
};

/* With no columns if the problem lacks that tensor. */
struct tensor_shape attention_shape(const struct attention *attention, enum tensor_role role);

struct attention_tensor *attention_tensor_in(struct attention_call *call, enum tensor_role role);

/* Zeroes the strides along which no kernel steps. */
void attention_drop_idle_strides(const struct tensor_shape *shape, struct attention_tensor *tensor);

#endif
