#include "bounded.h"

#include <float.h>
#include <math.h>

#include "element.h"

struct bounded bounded_of(jit_dtype dtype, double value)
{
    return (struct bounded){element_round(element_accumulator(dtype), value), 0,
                            dtype == JIT_F64 ? DBL_EPSILON : FLT_EPSILON};
}

struct bounded bounded_whole(struct bounded like, int64_t value)
{
    return (struct bounded){(double)value, 0, like.ulp};
}

/* An ulp of `size` is twice what one rounding costs, which leaves room for another order. */
static struct bounded rounded(struct bounded x, double size)
{
    if (x.error > 0 || (float)x.value != x.value)
        x.error += x.ulp * (size + x.error);
    return x;
}

struct bounded bounded_add(struct bounded a, struct bounded b)
{
    return rounded((struct bounded){a.value + b.value, a.error + b.error, a.ulp},
                   fabs(a.value) + fabs(b.value));
}

struct bounded bounded_subtract(struct bounded a, struct bounded b)
{
    b.value = -b.value;
    return bounded_add(a, b);
}

struct bounded bounded_multiply(struct bounded a, struct bounded b)
{
    double error = a.error * fabs(b.value) + b.error * fabs(a.value) + a.error * b.error;
    return rounded((struct bounded){a.value * b.value, error, a.ulp}, fabs(a.value * b.value));
}

struct bounded bounded_max(struct bounded a, struct bounded b)
{
    return (struct bounded){fmax(a.value, b.value), fmax(a.error, b.error), a.ulp};
}

/* What a smooth activation multiplies x by. */
static double share_of(jit_activation activation, double x)
{
    if (activation == JIT_ACTIVATION_GELU)
        return erfc(-x * M_SQRT1_2) / 2;
    if (activation == JIT_ACTIVATION_GELU_TANH)
        return (1 + tanh(sqrt(M_2_PI) * (x + 0.044715 * x * x * x))) / 2;
    return 1 / (1 + exp(-x));
}

struct bounded bounded_activate(jit_activation activation, struct bounded x)
{
    const double steepest = 1.13;
    const double share_ulps = 8; /* of 1, since 1 + erf and 1 + tanh cancel */
    const double vanished = 64;  /* below minus this, the share is 0 in any type */
    if (activation == JIT_ACTIVATION_NONE)
        return x;
    if (activation == JIT_ACTIVATION_RELU)
        return bounded_max(x, bounded_whole(x, 0));
    double size = fabs(fmax(x.value, -vanished));
    return (struct bounded){x.value * share_of(activation, x.value),
                            steepest * x.error + share_ulps * x.ulp * size, x.ulp};
}
