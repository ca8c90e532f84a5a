/* GEMM problems for tests: from text, or at random. */
#ifndef TESTS_SUPPORT_PROBLEMS_H
#define TESTS_SUPPORT_PROBLEMS_H

#include "host/gemm/gemm.h"
#include "tests/support/random.h"

/* The text must stand for exactly one problem. */
struct problem problem_from(const char *text);

struct target target_named(const char *arch);

/* A legal call with work to do. Sizes favour tile edges and now and then pass 2^31. The pointers
 * are offsets from addresses aligned to 256 bytes, and half of the calls are fully aligned. */
struct gemm_call random_call(struct random *random);

/* A quantised or grouped problem of any kind and alignment, in the reproducible mode or not. */
struct problem random_quantised_problem(struct random *random);

/* The call must be legal. `operands` may be NULL. */
struct problem problem_of_call(const struct gemm_call *call, struct gemm_operands *operands);

/* Moves the call's pointers into device allocations that end with its matrices. */
void call_allocate(struct gemm_call *call, CUdeviceptr allocations[3]);

jit_status call_gemm(const struct gemm_call *call, CUstream stream);

#endif
