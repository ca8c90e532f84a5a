/* Calls whose answers are known exactly, and that random ones would seldom be. */
#include "tests.h"

#include "jit/numbers.h"

/* Every element is 67552. Sums that stay in the tensor cores remain near 65536. */
void fp8_sums_keep_small_terms_for_every_tile_k(void **state)
{
    struct spec specs[2] = {spec_of(JIT_E4M3, JIT_E4M3, JIT_F32, 16, 384, 16384)};
    specs[0].fill = FILL_UNEVEN;
    specs[1] = spec_grouped(specs[0], 2);
    run_specs(state, specs, COUNT_OF(specs), agenda_add_divisions, task_is_right);
}

/* Each part of a sum passes 2^24, and the whole 2^31. */
void int8_sums_are_exact_however_k_is_divided(void **state)
{
    struct spec spec = spec_of(JIT_I8, JIT_I8, JIT_I32, 7, 136, 163840);
    spec.fill = FILL_NORMAL;
    run_specs(state, &spec, 1, agenda_add_divisions, task_is_right);
}

static struct spec every_code(jit_dtype a, jit_dtype b)
{
    struct spec spec = spec_of(a, b, JIT_F32, 64, 256, 64);
    spec.max_sms = 4; /* so that families which want to fill the GPU take it too */
    spec.fill = FILL_EVERY;
    return spec;
}

void decodes_every_fp8_code(void **state)
{
    const struct spec specs[] = {every_code(JIT_E5M2, JIT_E4M3), every_code(JIT_E4M3, JIT_E5M2)};
    run_specs(state, specs, COUNT_OF(specs), agenda_add_favourite, task_is_right);
}

void decodes_every_4_bit_code_and_scale(void **state)
{
    const struct spec specs[] = {
        every_code(JIT_F16, JIT_INT4),  every_code(JIT_BF16, JIT_INT4),
        every_code(JIT_F16, JIT_NVFP4), every_code(JIT_BF16, JIT_NVFP4),
        every_code(JIT_F16, JIT_MXFP4), every_code(JIT_BF16, JIT_MXFP4),
    };
    run_specs(state, specs, COUNT_OF(specs), agenda_add_favourite, task_is_right);
}
