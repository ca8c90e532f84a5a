/* A call with its data, on the host. Every byte that the call may not use is poison, and so NaN. */
#ifndef TESTS_GPU_ATTENTION_IMAGE_H
#define TESTS_GPU_ATTENTION_IMAGE_H

#include "arena.h"

struct image {
    struct spec spec;
    unsigned char *memory;
    struct arena arena; /* in `memory` */
};

/* The spec's seed and kinds of data decide the lengths, pages and values, but not the layout. */
struct image image_open(const struct spec *spec);
void image_close(const struct image *image);

/* Whether the sequence's inputs were left as NaN. */
static inline bool image_is_spoiled(const struct image *image, int64_t batch)
{
    return image->spec.scores == SCORES_SPOILED && batch % 2 == 1;
}

/* Gives every element of an input's row one value. */
void image_set_row(const struct image *image, enum operand operand, struct position at,
                   double value);

struct description {
    char text[1024];
};

/* What the problem's text does not say: strides, lengths and the kind of data. */
struct description image_describe(const struct image *image);

#endif
