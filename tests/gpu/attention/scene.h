/* A call with its data on the GPU, and its true results. */
#ifndef TESTS_GPU_ATTENTION_SCENE_H
#define TESTS_GPU_ATTENTION_SCENE_H

#include "support/gpu.h"
#include "truth.h"

struct scene {
    struct image image;
    struct truth truth;
    CUdeviceptr memory;      /* the arena */
    jit_attention_args args; /* in `memory` */
    unsigned char *fetched;  /* the arena as it last came back; perhaps only its outputs */
};

struct scene scene_open(const struct spec *spec);

/* Takes the image. */
struct scene scene_of_image(struct image image);

void scene_close(const struct scene *scene);

/* Other lengths, pages and values at the same addresses. */
void scene_refill(struct scene *scene, uint64_t seed, enum scores scores);

/* Poisons the outputs. The GPU has finished with them. */
void scene_reset(const struct scene *scene);

/* Each waits for the stream, and prints what is wrong after what the watchdog was last told. */
bool scene_is_right(const struct scene *scene, CUstream stream);
/* Whether the outputs have the bits that they had when they were last fetched. */
bool scene_repeats(const struct scene *scene, CUstream stream);

void scene_fetch(const struct scene *scene, CUstream stream);
bool scene_inputs_are_untouched(const struct scene *scene);

/* An output's row, as it was last fetched. */
const unsigned char *scene_row(const struct scene *scene, enum operand operand, struct position at);

#endif
