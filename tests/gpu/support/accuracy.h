/* The promise of split precision: an error of the order of f32's. */
#ifndef TESTS_GPU_SUPPORT_ACCURACY_H
#define TESTS_GPU_SUPPORT_ACCURACY_H

#include "product.h"

/* A linear layer in tf32x3, on normal data. */
struct call accuracy_call(int64_t m, int64_t n, int64_t k);

/* Whether the norm of the error in the D that was last fetched is within four times that of one
 * chain of f32 multiply-adds. The host computes that chain, since the library's own f32 may be far
 * better. Prints both. */
bool accuracy_is_of_f32(const struct product *product);

#endif
