/* Arguments of jit_gemm_ex for tests. */
#ifndef TESTS_SUPPORT_EX_CALLS_H
#define TESTS_SUPPORT_EX_CALLS_H

#include "host/gemm/gemm.h"
#include "tests/support/random.h"

/* A legal call of modest size that may use every field. Its pointers lead nowhere. */
jit_gemm_args random_ex_call(struct random *random);

/* The same with quantised operands or, for half of the grouped ones, without. */
jit_gemm_args random_quantised_call(struct random *random, bool grouped);

/* A call after some statements that change `args`. */
#define CHANGED_FROM(call, ...)                                                                    \
    __extension__({                                                                                \
        jit_gemm_args args = call;                                                                 \
        __VA_ARGS__;                                                                               \
        args;                                                                                      \
    })

/* The call must be legal, and have work to do. `operands` may be NULL. */
struct problem problem_of_ex_call(const jit_gemm_args *args, struct gemm_operands *operands);
struct problem problem_of_grouped_call(const jit_gemm_args *args, const int32_t *rows,
                                       struct gemm_operands *operands);

/* The call ends so without reaching the driver, and its sentence opens with these words. */
void assert_ex_gives(jit_gemm_args args, jit_status expected, const char *opening);

/* In the other layout it has the same operands and, but for `transposed`, the same problem. */
void assert_turns_alike(const jit_gemm_args *call);

#endif
