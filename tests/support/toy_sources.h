/* Kernels that compile in a moment. A program that links them has them in place of kernels_src. */
#ifndef TESTS_SUPPORT_TOY_SOURCES_H
#define TESTS_SUPPORT_TOY_SOURCES_H

#include "jit/recipe.h"

/* The value of FLAW that toy.cu is compiled with. */
enum toy_flaw { TOY_SOUND, TOY_BROKEN, TOY_DEGRADED, TOY_SPILLING };

/* The parameter of the kernel "toy", which both toy.cu and fallback.cu define. */
struct toy_arguments {
    CUdeviceptr output;
    int code, order;
};

/* toy.cu for that architecture. It includes store.cuh, which includes arguments.cuh; fallback.cu
 * includes only the last. */
struct recipe toy_recipe(const char *arch, int code, enum toy_flaw flaw);

/* Changes one character of a comment in the file, as an upgrade might. */
void toy_edit(const char *file);

#endif
