/* A call's image on the GPU, with its reference, and the way from it to a kernel. */
#ifndef TESTS_GPU_QUANTISED_SCENE_H
#define TESTS_GPU_QUANTISED_SCENE_H

#include "families/docket.h"
#include "truth.h"

struct scene {
    struct image image;
    struct range *truth;
    CUdeviceptr memory;
    struct request request;
    unsigned char *fetched; /* what was last found on the GPU */
    CUstream stream;
    struct plan plan; /* it has no family, and the public call runs, until one is forced */
};

/* The call must leave something to write. These need no GPU. */
struct problem request_problem(const struct request *request);
struct problem spec_problem(const struct spec *spec);

struct scene scene_open(const struct spec *spec);
void scene_close(const struct scene *scene);

/* Gives the same memory other values and counts, and resets D. */
void scene_refill(struct scene *scene, uint64_t seed, enum division division);
void scene_reset(const struct scene *scene);

/* Names the call, and the variant if one is forced, to the watchdog. */
void scene_watch(const struct scene *scene, const char *note);

/* Each of the rest prints the reason for a failure. */
bool scene_force(struct scene *scene, struct context *context, const struct variant *variant);
bool scene_queue(const struct scene *scene);

/* Each waits for the stream and fetches D. The second wants the bits that were fetched before. */
bool scene_is_right(const struct scene *scene);
bool scene_repeats(const struct scene *scene);

/* Runs the call twice, for the right results and then the same bits. A forced variant first runs
 * without its workspace if it can, and in a guarded one of the size that it asks for. */
bool scene_runs_right(const struct scene *scene);

CUgraph scene_capture(const struct scene *scene);

/* Runs a task whose call is a spec through its variants, or with none through the public call, and
 * checks that the inputs stay as they are. */
bool task_is_right(const struct task *task, void *context);

#endif
