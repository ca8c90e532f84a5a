/* Calls of attention for tests that run no kernel. Their addresses lie in no allocation. */
#ifndef TESTS_SUPPORT_ATTENTION_CALLS_H
#define TESTS_SUPPORT_ATTENTION_CALLS_H

#include "host/attention/arguments.h"
#include "tests/support/random.h"

/* Dense BHSD in bf16, with two query heads to each of K and V, and no feature. */
jit_attention_args dense_attention_call(int64_t batch, int64_t heads, int64_t q_len, int64_t kv_len,
                                        int64_t dim);

/* A legal call with work to do, and any mix of features. */
jit_attention_args random_attention_call(struct random *random);

/* The call must be legal. `call` may be NULL. */
struct problem problem_of_attention_call(const jit_attention_args *args,
                                         struct attention_call *call);

#endif
