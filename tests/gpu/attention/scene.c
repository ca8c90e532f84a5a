#include "scene.h"

#include <stdlib.h>

#include "judge.h"
#include "support/element.h"

static void upload(struct scene *scene)
{
    GPU(MemcpyHtoD, scene->memory, scene->image.memory, scene->image.arena.bytes);
    GPU(StreamSynchronize, NULL);
    scene->truth = truth_of(&scene->image);
}

struct scene scene_of_image(struct image image)
{
    struct scene scene = {image, .fetched = host_allocate((int64_t)image.arena.bytes, 1)};
    GPU(MemAlloc, &scene.memory, image.arena.bytes);
    scene.args = arena_at(&image.spec, scene.memory).args;
    upload(&scene);
    return scene;
}

struct scene scene_open(const struct spec *spec)
{
    return scene_of_image(image_open(spec));
}

void scene_close(const struct scene *scene)
{
    image_close(&scene->image);
    truth_free(&scene->truth);
    free(scene->fetched);
    GPU(MemFree, scene->memory);
}

void scene_refill(struct scene *scene, uint64_t seed, enum scores scores)
{
    struct spec spec = scene->image.spec;
    spec.seed = seed;
    spec.scores = scores;
    image_close(&scene->image);
    truth_free(&scene->truth);
    scene->image = image_open(&spec);
    upload(scene);
}

static size_t output_bytes(const struct scene *scene)
{
    return scene->image.arena.bytes - scene->image.arena.outputs;
}

void scene_reset(const struct scene *scene)
{
    GPU(MemsetD8Async, scene->memory + scene->image.arena.outputs, POISON_BYTE, output_bytes(scene),
        NULL);
    GPU(StreamSynchronize, NULL);
}

void scene_fetch(const struct scene *scene, CUstream stream)
{
    size_t first = scene->image.arena.outputs;
    GPU(StreamSynchronize, stream);
    GPU(MemcpyDtoH, scene->fetched + first, scene->memory + first, output_bytes(scene));
}

static bool fetched_is_right(const struct scene *scene)
{
    struct findings findings =
        judge_outputs(&scene->image, &scene->truth, scene->fetched + scene->image.arena.outputs);
    if (!findings_are_clean(&findings)) {
        /* Apart, because cmocka cuts a long message short. */
        print_error("WRONG: %s\n", gpu_watched());
        print_error("%s", findings.text);
    }
    return findings_are_clean(&findings);
}

bool scene_is_right(const struct scene *scene, CUstream stream)
{
    scene_fetch(scene, stream);
    return fetched_is_right(scene);
}

bool scene_repeats(const struct scene *scene, CUstream stream)
{
    const unsigned char *outputs = scene->fetched + scene->image.arena.outputs;
    size_t bytes = output_bytes(scene);
    unsigned char *before = memcpy(host_allocate((int64_t)bytes, 1), outputs, bytes);
    scene_fetch(scene, stream);
    bool same = memcmp(before, outputs, bytes) == 0;
    free(before);
    if (!same && fetched_is_right(scene))
        print_error("OTHER BITS, though within the limits, in %s\n", gpu_watched());
    return same;
}

bool scene_inputs_are_untouched(const struct scene *scene)
{
    GPU(MemcpyDtoH, scene->fetched, scene->memory, scene->image.arena.outputs);
    bool same = memcmp(scene->fetched, scene->image.memory, scene->image.arena.outputs) == 0;
    if (!same)
        print_error("AN INPUT WAS WRITTEN in %s\n", gpu_watched());
    return same;
}

const unsigned char *scene_row(const struct scene *scene, enum operand operand, struct position at)
{
    return scene->fetched + (row_at(&scene->image.arena.args, operand, at) - scene->image.memory);
}
