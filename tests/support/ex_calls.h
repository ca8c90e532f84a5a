/* Arguments of jit_gemm_ex for tests. */
#ifndef TESTS_SUPPORT_EX_CALLS_H
#define TESTS_SUPPORT_EX_CALLS_H

#include "host/gemm/gemm.h"
#include "tests/support/random.h"

/* A legal call of modest size that may use every field. Its pointers lead nowhere. */
jit_gemm_args random_ex_call(struct random *random);

/* The call must be legal, and have work to do. `operands` may be NULL. */
struct problem problem_of_ex_call(const jit_gemm_args *args, struct gemm_operands *operands);

#endif
