/* From 16-bit values through jit_quantise and jit_pack to jit_gemm_ex, with no wait between them.
 * The reference starts from the codes and scales that were written, which must be near the values.
 */
#include "tests.h"

#include <math.h>
#include <stdlib.h>

#include "jit/numbers.h"

enum { ROWS = 50, LINES = 200, DEPTH = 384, INT4_GROUP = 64, SMALLEST_GROUP = 16 };

/* What jit_quantise writes for 4-bit weights. */
struct loose {
    uint8_t codes[LINES * DEPTH / 2];
    uint16_t scales[LINES * DEPTH / SMALLEST_GROUP];
    uint8_t zero_points[LINES * DEPTH / SMALLEST_GROUP];
};

static jit_output output_of(jit_input input)
{
    return (jit_output){(void *)input.data, input.ld, 0, input.dtype};
}

static jit_quantise_args conversion(int64_t rows, jit_input values)
{
    jit_quantise_args args;
    jit_quantise_args_init(&args, sizeof args);
    args.rows = rows;
    args.columns = DEPTH;
    args.values = output_of(values);
    return args;
}

static void quantise_rows(int64_t rows, jit_input values, jit_input codes, jit_input scales,
                          CUstream stream)
{
    jit_quantise_args args = conversion(rows, values);
    args.codes = output_of(codes);
    args.scales = output_of(scales);
    args.per = JIT_PER_ROW;
    assert_ok((status)jit_quantise(&args, stream));
}

static void quantise_and_pack(const struct scene *scene, jit_input values, CUdeviceptr loose)
{
    const struct spec *spec = &scene->image.spec;
    const jit_gemm_args *product = &scene->request.args;
    jit_quantise_args args = conversion(LINES, values);
    args.codes = (jit_output){gpu_pointer(loose), DEPTH / 2, 0, spec->b};
    args.scales = (jit_output){gpu_pointer(loose + offsetof(struct loose, scales)),
                               DEPTH / spec_weights(spec).group};
    args.tensor_scale = (float *)product->scale_b.data;
    if (spec->b == JIT_INT4) {
        args.scales.dtype = spec->a;
        args.zero_points = gpu_pointer(loose + offsetof(struct loose, zero_points));
        args.group = spec->pack_group;
    }
    assert_ok((status)jit_quantise(&args, scene->stream));
    assert_ok((status)jit_pack(&args, JIT_PACK_FORMAT, (void *)product->b.data, scene->stream));
}

static double written_value(const struct image *image, const struct loose *loose, enum part part,
                            struct position at)
{
    const struct spec *spec = &image->spec;
    if (!is_4_bit(spec->b))
        return image_read(image, image->memory, part, at);
    int64_t index = at.line * DEPTH + at.place;
    int64_t group = index / spec_weights(spec).group;
    unsigned code = loose->codes[index / 2] >> 4 * (index % 2) & 0xf;
    if (spec->b == JIT_INT4)
        return weight_value(spec, code, loose->zero_points[group], loose->scales[group]);
    return weight_value(spec, code, 0, ((const uint8_t *)loose->scales)[group]);
}

/* Puts what was written in place of the factor's own values. */
static void adopt(const struct image *image, const struct loose *loose, enum part part,
                  const struct motif *originals)
{
    /* The values reach 3.5, and e2m1's last step is a third of its range. */
    const double most_error = is_4_bit(image->spec.b) ? 0.75 : 0.25;
    const struct motif *values = part == PART_A ? &image->a.values : &image->b.values;
    enum scaling scaling = image->spec.scales[part == PART_B];
    for (int64_t line = 0; line < values->rows; line++) {
        struct position place = {0, 0, scaling == BY_LINE ? line : 0};
        double scale = scaling ? image_read(image, image->memory,
                                            part == PART_A ? PART_SCALE_A : PART_SCALE_B, place)
                               : 1;
        for (int64_t k = 0; k < DEPTH; k++) {
            double value = written_value(image, loose, part, (struct position){0, line, k});
            double original = *motif_at(originals, line, k);
            if (!(fabs(value * scale - original) <= most_error))
                fail_msg("%g became %g in %s", original, value * scale, gpu_watched());
            *motif_at(values, line, k) = value;
        }
    }
}

static bool is_right_from(const struct scene *wide, const struct spec *spec)
{
    static struct loose written;
    struct scene scene = scene_open(spec);
    const jit_gemm_args *from = &wide->request.args;
    const jit_gemm_args *to = &scene.request.args;
    CUdeviceptr loose = 0;
    GPU(MemAlloc, &loose, sizeof written);
    scene_watch(&scene, "after jit_quantise");
    /* The first turn loads the kernels, which waits for those before. */
    for (int turn = 0; turn < 2; turn++) {
        GPU(StreamSynchronize, scene.stream);
        GPU(MemcpyHtoD, scene.memory, scene.image.memory, scene.image.arena.bytes);
        GPU(StreamSynchronize, NULL);
        if (is_4_bit(spec->b)) {
            quantise_and_pack(&scene, from->b, loose);
        } else {
            quantise_rows(ROWS, from->a, to->a, to->scale_a, scene.stream);
            quantise_rows(LINES, from->b, to->b, to->scale_b, scene.stream);
        }
        assert_true(scene_queue(&scene));
    }
    GPU(StreamSynchronize, scene.stream);
    GPU(MemcpyDtoH, scene.image.memory, scene.memory, scene.image.arena.output);
    GPU(MemcpyDtoH, &written, loose, sizeof written);
    GPU(MemFree, loose);
    if (!is_4_bit(spec->b))
        adopt(&scene.image, &written, PART_A, &wide->image.a.values);
    adopt(&scene.image, &written, PART_B, &wide->image.b.values);
    free(scene.truth);
    scene.truth = truth_of(&scene.image);
    bool right = scene_is_right(&scene);
    scene_close(&scene);
    return right;
}

void multiplies_what_jit_quantise_and_jit_pack_wrote(void **state)
{
    static const struct spec kinds[] = {
        {JIT_E4M3, JIT_E4M3, .scales = {BY_LINE, BY_LINE}},
        {JIT_I8, JIT_I8, .scales = {BY_LINE, BY_LINE}},
        {JIT_F16, JIT_INT4, .pack_group = INT4_GROUP},
        {JIT_BF16, JIT_NVFP4, .scales = {UNSCALED, BY_TENSOR}},
        {JIT_BF16, JIT_MXFP4},
    };
    (void)state;
    forced_require();
    struct spec spec = spec_of(JIT_BF16, JIT_BF16, JIT_F32, ROWS, LINES, DEPTH);
    spec.fill = FILL_NORMAL;
    struct scene wide = scene_open(&spec);
    int failures = 0;
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        spec.a = kinds[i].a;
        spec.b = kinds[i].b;
        spec.pack_group = kinds[i].pack_group;
        memcpy(spec.scales, kinds[i].scales, sizeof spec.scales);
        failures += !is_right_from(&wide, &spec);
    }
    scene_close(&wide);
    assert_int_equal(failures, 0);
}
