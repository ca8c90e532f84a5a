/* test_quantise [PATTERN | --list]: quantising, dequantising and packing against a reference on the
 * host, byte for byte. Most tests have a format and a type of values before their names. */
#include "jit/numbers.h"
#include "tests.h"

static const char *const format_names[] = {
    [JIT_E4M3] = "e4m3", [JIT_E5M2] = "e5m2",   [JIT_I8] = "i8",
    [JIT_INT4] = "int4", [JIT_NVFP4] = "nvfp4", [JIT_MXFP4] = "mxfp4",
};

jit_dtype format_of(void **state)
{
    jit_dtype format = JIT_E4M3;
    while (format_names[format] != ((const struct subject *)*state)->name)
        format++;
    return format;
}

static const struct CMUnitTest for_each_type = cmocka_unit_test(converts_as_the_reference);

static const struct CMUnitTest for_each_float[] = {
    cmocka_unit_test(rounds_as_ml_dtypes),
    cmocka_unit_test(rounds_as_ml_dtypes_on_sm_80),
};

static const struct CMUnitTest for_each_4_bit = cmocka_unit_test(packs_as_the_reference);

static const struct CMUnitTest once[] = {
    cmocka_unit_test(round_trip_stays_within_half_a_step),
    cmocka_unit_test(tuned_graph_follows_its_inputs),
    cmocka_unit_test(takes_a_batch_of_65537),
    cmocka_unit_test(reaches_offsets_beyond_32_bits),
};

static void add_format(struct roster *roster, jit_dtype format)
{
    static const jit_dtype dtypes[] = {JIT_BF16, JIT_F16, JIT_F32};
    const char *name = format_names[format];
    bool is_float = format != JIT_I8 && format != JIT_INT4;
    for (int i = 0; i < COUNT_OF(dtypes); i++)
        roster_add(roster, for_each_type, (struct subject){NULL, dtypes[i], name});
    for (int test = 0; is_float && test < COUNT_OF(for_each_float); test++)
        roster_add(roster, for_each_float[test], (struct subject){.name = name});
    if (is_4_bit(format))
        roster_add(roster, for_each_4_bit, (struct subject){.name = name});
}

int main(int argc, char **argv)
{
    static struct roster roster;
    for (int i = 0; i < COUNT_OF(once); i++)
        roster_add(&roster, once[i], (struct subject){0});
    for (jit_dtype format = JIT_E4M3; format <= JIT_MXFP4; format++)
        if (format_names[format])
            add_format(&roster, format);
    return roster_run(&roster, "quantise", argc > 1 ? argv[1] : NULL);
}
