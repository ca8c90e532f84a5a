/* The reference, in fp64 on the dequantised inputs, and the judge of a D. */
#ifndef TESTS_GPU_QUANTISED_TRUTH_H
#define TESTS_GPU_QUANTISED_TRUTH_H

#include "image.h"

/* The values of D's type that an element may have. With NaN it must be NaN or infinite. */
struct range {
    double lowest, highest;
};

/* One for each element that the call writes, by matrix or group, row and column. The caller frees
 * them. */
struct range *truth_of(const struct image *image);

struct findings {
    int64_t wrong, strays; /* elements, and bytes written outside them */
    char text[800];        /* the counts, and the first of each */
};

/* `after` is a copy of the image's memory, of which it reads the output's part. */
struct findings truth_judge(const struct image *image, const struct range *truth,
                            const unsigned char *after);

#endif
