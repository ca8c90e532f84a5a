/* The host's reference against ml_dtypes' table, and against packed bytes that must never change.
 */
#include <limits.h>

#include "image.h"
#include "rounding.h"
#include "tests/support/check.h"

static const jit_dtype floats[] = {JIT_E4M3, JIT_E5M2, JIT_NVFP4};

TEST(every_code_has_the_value_that_ml_dtypes_gives_it)
{
    for (int i = 0; i < COUNT_OF(floats); i++)
        for (unsigned code = 0; code < (is_4_bit(floats[i]) ? 16 : 256); code++)
            assert_int_equal(element_encode(JIT_F32, reference_decode(floats[i], code)),
                             element_encode(JIT_F32, rounding_value(floats[i], code)));
}

TEST(values_round_and_saturate_as_in_ml_dtypes)
{
    for (int i = 0; i < COUNT_OF(floats); i++) {
        int64_t count = 0;
        float *values = (float *)rounding_inputs(floats[i], JIT_F32, &count);
        assert_true(count > 1 << 17);
        for (int64_t j = 0; j < count; j++)
            assert_that(reference_encode(floats[i], values[j]) ==
                            rounding_code(floats[i], values[j]),
                        "%a in format %d", values[j], floats[i]);
        free(values);
    }
}

/* Its own formulas, since the files depend on them. */
static struct image open_pinned(struct form form, struct sizes sizes)
{
    form.action = ACTION_PACK;
    form.dtype = JIT_F32;
    struct image image = image_open(form, sizes, NULL);
    const jit_quantise_args *args = &image.args;
    for (int64_t i = 0; i < args->codes.stride; i++)
        ((uint8_t *)args->codes.data)[i] = (uint8_t)(i * i % 251);
    for (int64_t i = 0; i < args->scales.stride * reference_scale_bytes(form.format); i++)
        ((uint8_t *)args->scales.data)[i] = (uint8_t)(0x28 + i % 23);
    for (int64_t i = 0; args->zero_points && i < args->scales.stride; i++)
        args->zero_points[i] = (uint8_t)(i * 7 % 16);
    return image;
}

static void check_pinned(const char *name, struct form form, struct sizes sizes)
{
    static unsigned char stored[1 << 15];
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/packed-1-%s.bin", DATA_FOLDER, name);
    struct image image = open_pinned(form, sizes);
    size_t bytes = reference_pack(&image.args, image.packed);
    FILE *file = fopen(path, "rb");
    assert_present(file);
    assert_int_equal(fread(stored, 1, sizeof stored, file), bytes);
    fclose(file);
    assert_memory_equal(image.packed, stored, bytes);

    size_t asked = 0;
    jit_packed packed = {sizeof packed};
    assert_ok(jit_pack_bytes(&image.args, 1, &asked));
    assert_ok(jit_pack_read_header(stored, bytes, &packed));
    assert_int_equal(asked, bytes);
    assert_int_equal(packed.bytes, bytes);
    assert_int_equal(packed.format, 1);
    assert_int_equal(packed.rows, sizes.rows);
    assert_int_equal(packed.columns, sizes.columns);
    assert_int_equal(packed.group, reference_group(&image.args).columns);
    assert_int_equal(packed.dtype, form.format);
    assert_int_equal(packed.activations, form.scale_dtype);
    free(image.bytes);
}

/* Callers store packed weights. A new layout is a new format, with files of its own. */
TEST(format_1_never_changes)
{
    check_pinned("int4-bf16",
                 (struct form){JIT_INT4, .group = 64, .zero_points = true, .scale_dtype = JIT_BF16},
                 (struct sizes){65, 131, 1});
    check_pinned("int4-f16", (struct form){JIT_INT4, .group = 256, .scale_dtype = JIT_F16},
                 (struct sizes){20, 100, 1});
    check_pinned("nvfp4", (struct form){JIT_NVFP4}, (struct sizes){20, 100, 1});
    check_pinned("mxfp4", (struct form){JIT_MXFP4}, (struct sizes){20, 100, 1});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_code_has_the_value_that_ml_dtypes_gives_it),
        cmocka_unit_test(values_round_and_saturate_as_in_ml_dtypes),
        cmocka_unit_test(format_1_never_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
