/* How ml_dtypes rounds to FP8 and FP4, from the table that rounding.py makes. A format is JIT_E4M3,
 * JIT_E5M2, or either of the two that have e2m1 codes. */
#ifndef TESTS_GPU_QUANTISE_ROUNDING_H
#define TESTS_GPU_QUANTISE_ROUNDING_H

#include <jitgemm.h>

float rounding_value(jit_dtype format, unsigned code);

/* It saturates. NaN gives 0x7f in FP8, and otherwise 0. */
unsigned rounding_code(jit_dtype format, float value);

/* The values to try, as elements of `dtype`, for the caller to free. Of a 16-bit type they are all
 * that there are. Floats are those of both such types, then every code and every step between two,
 * with their neighbours and both signs. */
unsigned char *rounding_inputs(jit_dtype format, jit_dtype dtype, int64_t *count);

#endif
