/* An image, and its copy on the GPU. */
#ifndef TESTS_GPU_QUANTISE_SCENE_H
#define TESTS_GPU_QUANTISE_SCENE_H

#include "image.h"
#include "support/gpu.h"

struct scene {
    struct image host, device;
};

/* It takes over the image, and tells the watchdog what the call is. */
struct scene scene_open(struct image image);
void scene_close(const struct scene *scene);

void scene_upload(const struct scene *scene);
void scene_download(const struct scene *scene, CUstream stream);

/* Through the public call. */
void scene_queue(const struct scene *scene, CUstream stream);

/* Waits, and says whether every byte on the GPU is the host's, but for which NaN a value is. Prints
 * the first differences. */
bool scene_agrees(const struct scene *scene, CUstream stream);

#endif
