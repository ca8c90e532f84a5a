/* Calls whose answers are worked out by hand. They judge the kernels, and the reference too. */
#ifndef TESTS_GPU_ATTENTION_KNOWN_H
#define TESTS_GPU_ATTENTION_KNOWN_H

#include "image.h"

enum { KNOWN_QUERIES = 5 };

/* One head, in which Q is 0 and each row of V has one value. */
struct known {
    const char *name;
    int64_t q_len, kv_len;
    jit_causal causal;
    int64_t window, ahead;
    int32_t valid; /* if not 0, the length on the device; K and V are NaN beyond it */
    double first_value, step;
    double answers[KNOWN_QUERIES];
};

/* Ends with one that has no name. */
extern const struct known known_calls[];

struct spec known_spec(const struct known *known);

/* The spec may have been given another dim or alignment. */
struct image known_image(const struct known *known, const struct spec *spec);

#endif
