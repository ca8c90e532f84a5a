/* Random quantised and grouped calls that favour the places where kernels go wrong. */
#ifndef TESTS_GPU_QUANTISED_DRAW_H
#define TESTS_GPU_QUANTISED_DRAW_H

#include "spec.h"
#include "tests/support/random.h"

enum kind {
    KIND_FP8,
    KIND_FP8_BLOCKS,
    KIND_INT8,
    KIND_INT4,
    KIND_FP4,
    KIND_GROUPED_16_BIT,
    KIND_GROUPED_QUANTISED,
    KINDS
};

/* Types, scales and epilogue: calls of one model may well run the same code. Models of consecutive
 * turns go round the kind's types and scales, and every third has no epilogue. */
struct spec draw_model(struct random *random, enum kind kind, int turn);

/* A legal call of the model, on whole numbers. Unless `aligned`, a row of A, B or D may start at
 * any element. */
struct spec draw_spec(struct random *random, const struct spec *model, bool aligned);

#endif
