#include "scene.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "host/quantise/arguments.h"

struct scene scene_open(struct image image)
{
    const jit_quantise_args *args = &image.args;
    struct quantise quantise;
    if (quantise_read_problem(args, image.action, &quantise) != STATUS_OK)
        fail_msg("%s", failure_text());
    struct problem problem = quantise_problem(&quantise);
    gpu_watch("%s, with pitches %" PRId64 ", %" PRId64 " and %" PRId64,
              problem_format(&problem).text, args->values.ld, args->codes.ld, args->scales.ld);
    CUdeviceptr copy = 0;
    GPU(MemAlloc, &copy, image.size);
    struct scene scene = {image, image_moved(&image, gpu_pointer(copy))};
    scene_upload(&scene);
    return scene;
}

void scene_close(const struct scene *scene)
{
    GPU(MemFree, (CUdeviceptr)scene->device.bytes);
    free(scene->host.bytes);
}

/* A copy from pageable memory may return before it has landed. */
void scene_upload(const struct scene *scene)
{
    GPU(MemcpyHtoD, (CUdeviceptr)scene->device.bytes, scene->host.bytes, scene->host.size);
    GPU(StreamSynchronize, NULL);
}

void scene_download(const struct scene *scene, CUstream stream)
{
    GPU(StreamSynchronize, stream);
    GPU(MemcpyDtoH, scene->host.bytes, (CUdeviceptr)scene->device.bytes, scene->host.size);
}

void scene_queue(const struct scene *scene, CUstream stream)
{
    const struct image *image = &scene->device;
    jit_status outcome = image->action == ACTION_QUANTISE ? jit_quantise(&image->args, stream)
                         : image->action == ACTION_DEQUANTISE
                             ? jit_dequantise(&image->args, stream)
                             : jit_pack(&image->args, JIT_PACK_FORMAT, image->packed, stream);
    if (outcome != JIT_OK)
        fail_msg("%s, in %s", jit_last_error(), gpu_watched());
}

/* Poison is NaN too, but no kernel writes that one. */
static void make_nans_alike(const jit_quantise_args *expected, const jit_quantise_args *found)
{
    static const unsigned char poison[] = {POISON_BYTE, POISON_BYTE, POISON_BYTE, POISON_BYTE};
    size_t bytes = (size_t)element_bytes(expected->values.dtype);
    for (struct position at = {0}; at.matrix < expected->batch; at.matrix++)
        for (at.row = 0; at.row < expected->rows; at.row++)
            for (at.column = 0; at.column < expected->columns; at.column++)
                if (isnan(reference_value(expected, at)) && isnan(reference_value(found, at)) &&
                    memcmp(reference_value_at(found, at), poison, bytes) != 0)
                    memcpy(reference_value_at(found, at), reference_value_at(expected, at), bytes);
}

static void print_difference(const struct image *image, size_t offset, unsigned found)
{
    const jit_quantise_args *args = &image->args;
    const struct {
        const char *name;
        const void *start;
    } parts[] = {
        {"the first guard", image->bytes},  {"values", args->values.data},
        {"codes", args->codes.data},        {"scales", args->scales.data},
        {"zero_points", args->zero_points}, {"tensor_scale", args->tensor_scale},
        {"packed", image->packed},
    };
    const unsigned char *at = image->bytes + offset;
    int part = COUNT_OF(parts) - 1;
    while (!parts[part].start || at < (const unsigned char *)parts[part].start)
        part--;
    print_error("    byte %td of %s is 0x%02x, not 0x%02x\n",
                at - (const unsigned char *)parts[part].start, parts[part].name, found, *at);
}

bool scene_agrees(const struct scene *scene, CUstream stream)
{
    enum { MOST_PRINTED = 4 };
    const struct image *expected = &scene->host;
    struct scene copy = {image_moved(expected, host_allocate((int64_t)expected->size, 1)),
                         scene->device};
    scene_download(&copy, stream);
    if (expected->action == ACTION_DEQUANTISE)
        make_nans_alike(&expected->args, &copy.host.args);
    int64_t wrong = 0;
    for (size_t i = 0; i < expected->size; i++)
        if (copy.host.bytes[i] != expected->bytes[i] && wrong++ < MOST_PRINTED)
            print_difference(expected, i, copy.host.bytes[i]);
    if (wrong)
        print_error("%" PRId64 " bytes differ in %s\n", wrong, gpu_watched());
    free(copy.host.bytes);
    return wrong == 0;
}
