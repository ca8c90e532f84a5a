/* The element types on the host, and how far from the truth a result of each may be. */
#ifndef TESTS_GPU_SUPPORT_ELEMENT_H
#define TESTS_GPU_SUPPORT_ELEMENT_H

#include <stdint.h>
#include <string.h>

#include <jitgemm.h>

/* Memory filled with this is NaN in every type, and not the NaN that a GPU computes. */
enum { POISON_BYTE = 0xff };

const char *element_name(jit_dtype dtype);
int element_bytes(jit_dtype dtype);

/* Rounds to the nearest, ties to even. */
uint64_t element_encode(jit_dtype dtype, double value);
double element_decode(jit_dtype dtype, uint64_t bits);
double element_round(jit_dtype dtype, double value);

/* One rounding of `exact`, plus what a sum of k terms may lose. `magnitude` is the sum of the
 * terms' absolute values. */
double element_tolerance(jit_dtype dtype, int64_t k, double exact, double magnitude);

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
