/* The public calls on host memory, written from the manual. */
#ifndef TESTS_GPU_QUANTISE_REFERENCE_H
#define TESTS_GPU_QUANTISE_REFERENCE_H

#include <stdbool.h>

#include "support/element.h"

struct sides {
    int64_t rows, columns;
};

static inline bool is_4_bit(jit_dtype format)
{
    return format >= JIT_INT4;
}

/* Whether the scales of a matrix are consecutive, whatever their `ld`. */
static inline bool scales_are_a_vector(const jit_quantise_args *args)
{
    return !is_4_bit(args->codes.dtype) && args->per <= JIT_PER_MATRIX;
}

/* What shares a scale, and how many scales a matrix has. */
struct sides reference_group(const jit_quantise_args *args);
struct sides reference_scales(const jit_quantise_args *args);
int reference_scale_bytes(jit_dtype format);

/* Of FP8 and FP4, with no scale. */
unsigned reference_encode(jit_dtype format, float value);
float reference_decode(jit_dtype format, unsigned code);

struct position {
    int64_t matrix, row, column;
};

unsigned char *reference_value_at(const jit_quantise_args *args, struct position at);
float reference_value(const jit_quantise_args *args, struct position at);
unsigned reference_code(const jit_quantise_args *args, struct position at);

/* Among the scales and the zero points, that of an element. */
int64_t reference_scale_index(const jit_quantise_args *args, struct position at);
float reference_factor(const jit_quantise_args *args, struct position at);

void reference_quantise(const jit_quantise_args *args);
void reference_dequantise(const jit_quantise_args *args);

/* Format 1. Returns the bytes of the whole batch, and only counts them if `packed` is NULL. */
size_t reference_pack(const jit_quantise_args *args, unsigned char *packed);

#endif
