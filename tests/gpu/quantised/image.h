/* A call's memory on the host, before the call. What it must not use is poison: guards and padding,
 * D unless it is C too, the inputs' rows beyond the groups, and the inputs of empty groups. */
#ifndef TESTS_GPU_QUANTISED_IMAGE_H
#define TESTS_GPU_QUANTISED_IMAGE_H

#include "factor.h"

/* The rows of D that one of the batch's matrices gives. */
struct span {
    int64_t first, end;
};

struct image {
    struct spec spec;
    struct arena arena;
    unsigned char *memory;
    struct factor a, b;
    struct span *spans;
};

struct image image_open(const struct spec *spec);
void image_close(const struct image *image);

/* In bytes from the block's start. A part with one matrix ignores the position's batch. */
static inline size_t image_offset(const struct image *image, enum part part, struct position at)
{
    const struct region *region = &image->arena.regions[part];
    return region->start + layout_index(&region->layout, at) * code_bytes(region->dtype);
}

/* From the image's memory, or a copy of it. */
double image_read(const struct image *image, const unsigned char *memory, enum part part,
                  struct position at);

struct image_text {
    char text[512];
};

/* What a problem's text leaves out. */
struct image_text image_describe(const struct image *image);

#endif
