/* The small types on the host, from their definitions. */
#ifndef TESTS_GPU_QUANTISED_CODES_H
#define TESTS_GPU_QUANTISED_CODES_H

#include <stdbool.h>
#include <stdint.h>

#include <jitgemm.h>

static inline bool is_fp8(jit_dtype dtype)
{
    return dtype == JIT_E4M3 || dtype == JIT_E5M2;
}

static inline bool is_4_bit(jit_dtype dtype)
{
    return dtype >= JIT_INT4;
}

/* 1 for packed weights, which are counted in bytes. */
int code_bytes(jit_dtype dtype);

/* Of any type up to 32 bits. That of a 4-bit code is before its zero point and scale. */
double code_value(jit_dtype dtype, uint32_t bits);

/* A code of 8 or 16 bits whose value is nearest. */
uint16_t code_nearest(jit_dtype dtype, double value);

#endif
