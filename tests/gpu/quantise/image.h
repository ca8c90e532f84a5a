/* All of a call's operands in one poisoned piece of host memory, with guards between them. */
#ifndef TESTS_GPU_QUANTISE_IMAGE_H
#define TESTS_GPU_QUANTISE_IMAGE_H

#include "kernels_src/quantise/call.h"
#include "reference.h"
#include "tests/support/random.h"

/* A call without its sizes. */
struct form {
    jit_dtype format;
    jit_per per; /* for 8-bit codes; 0 for no scales */
    int group;
    bool zero_points;
    int tensor_scale; /* TENSOR_SCALE_NONE and so on */
    bool given;
    int action; /* ACTION_QUANTISE and so on */
    jit_dtype dtype, scale_dtype;
};

struct sizes {
    int64_t rows, columns, batch;
    bool gaps; /* each operand gets an alignment, a pitch and a stride at random */
};

struct image {
    int action;
    jit_quantise_args args;
    unsigned char *packed;
    unsigned char *bytes; /* for the caller to free. The operands' offsets have the alignments */
    size_t size;
};

struct image image_open(struct form form, struct sizes sizes, struct random *random);

/* Gives the action its inputs. Hard ones have zeros, ties, extremes, infinities and NaN. */
void image_fill(const struct image *image, bool hard, struct random *random);

/* Does the action, by the reference. */
void image_refer(const struct image *image);

/* The same operands in a copy of the bytes. */
struct image image_moved(const struct image *image, unsigned char *bytes);

#endif
