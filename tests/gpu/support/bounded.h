/* The epilogue's arithmetic on the host, with a bound on how far a kernel's may differ. The bound
 * stays 0 for as long as every result is a float. */
#ifndef TESTS_GPU_SUPPORT_BOUNDED_H
#define TESTS_GPU_SUPPORT_BOUNDED_H

#include <jitgemm.h>

struct bounded {
    double value, error;
    double ulp; /* of 1, in the kernel's arithmetic */
};

/* Rounded to the type in which a call of `dtype` computes. */
struct bounded bounded_of(jit_dtype dtype, double value);

/* A whole number in the arithmetic of `like`. */
struct bounded bounded_whole(struct bounded like, int64_t value);

struct bounded bounded_add(struct bounded a, struct bounded b);
struct bounded bounded_subtract(struct bounded a, struct bounded b);
struct bounded bounded_multiply(struct bounded a, struct bounded b);
struct bounded bounded_max(struct bounded a, struct bounded b);

/* Of a finite number. */
struct bounded bounded_activate(jit_activation activation, struct bounded x);

#endif
