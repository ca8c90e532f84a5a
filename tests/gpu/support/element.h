/* The element types on the host, and how far from the truth a result of each may be. */
#ifndef TESTS_GPU_SUPPORT_ELEMENT_H
#define TESTS_GPU_SUPPORT_ELEMENT_H

#include <stdint.h>
#include <string.h>

#include <jitgemm.h>

/* Memory filled with this is NaN in every type, and not the NaN that a GPU computes. */
enum { POISON_BYTE = 0xff };

/* JIT_F32 with JIT_MATH_TF32X3, as JIT_TF32 is JIT_F32 with JIT_MATH_TF32. */
#define DTYPE_TF32X3 ((jit_dtype)(JIT_F64 + 1))

const char *element_name(jit_dtype dtype);
int element_bytes(jit_dtype dtype);

/* The type that inputs of this one are stored in, and that of their sums. */
jit_dtype element_storage(jit_dtype dtype);
jit_dtype element_accumulator(jit_dtype dtype);

/* Rounds to the nearest, ties to even. */
uint64_t element_encode(jit_dtype dtype, double value);
double element_decode(jit_dtype dtype, uint64_t bits);
double element_round(jit_dtype dtype, double value);

/* What a sum of k products may lose, over the sum of their absolute values. */
double element_sum_error(jit_dtype dtype, int64_t k);

/* How far from `exact` a result may be that is within `error` of it before it is rounded. */
double element_tolerance(jit_dtype dtype, double exact, double error);

/* Host and GPU are little-endian. */
static inline uint64_t element_load(const unsigned char *at, int bytes)
{
    uint64_t bits = 0;
    if (bytes == 2)
        memcpy(&bits, at, 2);
    else if (bytes == 4)
        memcpy(&bits, at, 4);
    else
        memcpy(&bits, at, 8);
    return bits;
}

void element_store(jit_dtype dtype, double value, unsigned char *at);

#endif
