/* The reference, the judge and the images of test_quantised, checked with no GPU against a naive
 * product that knows nothing but a call's public arguments. */
#include <math.h>
#include <stdlib.h>

#include "agenda.h"
#include "jit/numbers.h"
#include "support/bounded.h"
#include "support/element.h"

/* `line` and `place` are as the elements lie in memory. */
static double load(const jit_input *input, int64_t copy, int64_t line, int64_t place)
{
    int bytes = code_bytes(input->dtype);
    uint32_t bits = 0;
    memcpy(&bits,
           (const char *)input->data + (copy * input->stride + line * input->ld + place) * bytes,
           bytes);
    return code_value(input->dtype, bits);
}

/* Searches the words of its slice, as the format's description has them. */
static unsigned find_code(const uint32_t *block, int64_t line, int64_t k)
{
    for (int64_t lane = 4 * (line % 8); lane < 4 * (line % 8) + 4; lane++)
        for (int64_t i = 0; i < 8; i++)
            if (lane / 4 + 8 * (i % 2) == line % 16 &&
                2 * (lane % 4) + 8 * (i / 2 % 2) + i / 4 == k % 16)
                return block[line / 16 * 256 + k / 64 * 128 + lane * 4 + k / 16 % 4] >> 4 * i & 15;
    abort();
}

static double load_weight(const jit_gemm_args *args, const jit_input *input, int64_t copy,
                          int64_t line, int64_t k)
{
    jit_dtype wide = input == &args->a ? args->b.dtype : args->a.dtype;
    bool is_int4 = input->dtype == JIT_INT4;
    int64_t group = is_int4 ? args->pack_group : input->dtype == JIT_NVFP4 ? 16 : 32;
    int64_t entries = group && group < 128 ? 128 / group : 1;
    int64_t entry_bytes = is_int4 ? 8 : 2;
    int64_t number = line / 64 * ceil_div(args->k, 128) + k / 128;
    const uint8_t *block = (const uint8_t *)input->data + copy * input->stride + 256 +
                           number * (4096 + 32 * entries * entry_bytes);
    double code = code_value(input->dtype, find_code((const uint32_t *)block, line % 64, k % 128));
    int64_t pair = line % 64 / 16 * 8 + line % 8;
    const uint8_t *entry = block + 4096 + (pair * entries + k % 128 * entries / 128) * entry_bytes;
    int64_t second = line % 16 >= 8;
    if (!is_int4)
        return element_round(wide,
                             code * (input->dtype == JIT_NVFP4 ? code_value(JIT_E4M3, entry[second])
                                                               : ldexp(1, entry[second] - 127)));
    const jit_input halves = {entry, .dtype = wide};
    double zero_point = load(&halves, 0, 0, 2 + second) - (wide == JIT_F16 ? 1024 : 128);
    return element_round(wide, (code - zero_point) * load(&halves, 0, 0, second));
}

/* Of op(A), or of the transpose of op(B), with its scale. */
static double load_factor(const jit_gemm_args *args, bool is_b, int64_t copy, int64_t line,
                          int64_t k)
{
    const jit_input *input = is_b ? &args->b : &args->a;
    const jit_input *scale = is_b ? &args->scale_b : &args->scale_a;
    bool transposed = (is_b ? args->trans_b : args->trans_a) != JIT_NO_TRANS;
    bool along = (transposed == is_b) == (args->layout == JIT_ROW_MAJOR);
    double value = is_4_bit(input->dtype) ? load_weight(args, input, copy, line, k)
                   : along                ? load(input, copy, line, k)
                                          : load(input, copy, k, line);
    if (!scale->data)
        return value;
    if (scale->per >= JIT_PER_1X128)
        return value * load(scale, copy, scale->per == JIT_PER_1X128 ? line : line / 128, k / 128);
    return value * load(scale, copy, 0, scale->per == JIT_PER_MATRIX ? 0 : line);
}

struct place {
    int64_t copy, row, column;
};

static double load_addend(const jit_gemm_args *args, const jit_input *input, struct place at)
{
    if (!input->data)
        return 0;
    if (input->per == JIT_PER_MATRIX)
        return load(input, at.copy, 0, 0);
    if (input->per != JIT_PER_ELEMENT)
        return load(input, at.copy, 0, input->per == JIT_PER_ROW ? at.row : at.column);
    return args->layout == JIT_ROW_MAJOR ? load(input, at.copy, at.row, at.column)
                                         : load(input, at.copy, at.column, at.row);
}

static double linear_part(const jit_gemm_args *args, struct place at)
{
    double sum = 0;
    for (int64_t k = 0; k < args->k; k++)
        sum += load_factor(args, false, at.copy, at.row, k) *
               load_factor(args, true, at.copy, at.column, k);
    return args->alpha * sum + (args->beta ? args->beta * load_addend(args, &args->c, at) : 0) +
           load_addend(args, &args->bias, at);
}

static void compute_element(const jit_gemm_args *args, struct place at)
{
    bool by_rows = args->layout == JIT_ROW_MAJOR;
    struct place source = at;
    int64_t *along = by_rows ? &source.column : &source.row;
    *along *= args->gated ? 2 : 1;
    double x =
        bounded_activate(args->activation, (struct bounded){linear_part(args, source)}).value;
    *along += 1;
    x = x * (args->gated ? linear_part(args, source) : 1) + load_addend(args, &args->residual, at);
    int64_t index = at.copy * args->d.stride +
                    (by_rows ? at.row * args->d.ld + at.column : at.column * args->d.ld + at.row);
    unsigned char *element = (unsigned char *)args->d.data + index * code_bytes(args->d.dtype);
    if (args->d.dtype == JIT_I32)
        *(uint32_t *)element = (uint32_t)(int64_t)x;
    else
        element_store(args->d.dtype, x, element);
}

/* Returns the image's memory after the call, for the caller to free. */
static unsigned char *compute(const struct image *image)
{
    size_t bytes = image->arena.bytes;
    unsigned char *memory = memcpy(host_allocate((int64_t)bytes, 1), image->memory, bytes);
    struct request request = spec_request(&image->spec, (uintptr_t)memory);
    const jit_gemm_args *args = &request.args;
    int64_t rows = args->m >> (args->gated && args->layout == JIT_COL_MAJOR);
    int64_t columns = args->n >> (args->gated && args->layout == JIT_ROW_MAJOR);
    for (int64_t copy = 0, row = 0; copy < args->batch; copy++) {
        row = request.counts ? row : 0;
        for (int64_t left = request.counts ? request.counts[copy] : rows; left > 0 && row < rows;
             left--, row++)
            for (int64_t column = 0; column < columns; column++)
                compute_element(args, (struct place){copy, row, column});
    }
    return memory;
}

static void small_types_have_their_values(void **state)
{
    (void)state;
    assert_true(code_value(JIT_E4M3, 0x7e) == 448 && code_value(JIT_E4M3, 0x81) == -0x1p-9);
    assert_true(code_value(JIT_E5M2, 0x7b) == 57344 && code_value(JIT_E5M2, 0x01) == 0x1p-16);
    assert_true(code_value(JIT_NVFP4, 1) == 0.5 && code_value(JIT_MXFP4, 15) == -6);
    for (jit_dtype dtype = JIT_E4M3; dtype <= JIT_I8; dtype++) {
        assert_true(dtype == JIT_I8 || isnan(code_value(dtype, POISON_BYTE)));
        for (unsigned code = 0; code <= UINT8_MAX; code++) {
            double value = code_value(dtype, code);
            if (isfinite(value) && value != 0)
                assert_int_equal(code_nearest(dtype, value), code);
        }
    }
}

static void expect_agreement(const struct spec *spec)
{
    struct image image = image_open(spec);
    struct range *truth = truth_of(&image);
    unsigned char *after = compute(&image);
    struct findings findings = truth_judge(&image, truth, after);
    struct problem problem = spec_problem(spec);
    if (findings.wrong + findings.strays)
        fail_msg("%s\n%s\n%s", problem_format(&problem).text, image_describe(&image).text,
                 findings.text);
    free(after);
    free(truth);
    image_close(&image);
}

static void reference_agrees_with_a_naive_product(void **state)
{
    enum { TURNS = 24, MOST_TERMS = 200000 };
    (void)state;
    struct random random = {1};
    for (int i = 0; i < KINDS * TURNS; i++) {
        struct spec model = draw_model(&random, (enum kind)(i / TURNS), i % TURNS);
        struct spec spec;
        do
            spec = draw_spec(&random, &model, i % 2);
        while ((spec.grouped ? 1 : spec.batch) * spec.m * spec.n * spec.k > MOST_TERMS);
        spec.fill = random_one_in(&random, 2) ? FILL_NORMAL : FILL_WHOLE;
        expect_agreement(&spec);
    }
    for (jit_dtype b = JIT_INT4; b <= JIT_MXFP4; b++) {
        struct spec spec = spec_of(JIT_F16, b, JIT_F32, 16, 255, 16);
        spec.fill = FILL_EVERY;
        expect_agreement(&spec);
    }
}

static struct range first_range(const struct spec *spec)
{
    struct image image = image_open(spec);
    struct range *truth = truth_of(&image);
    struct range first = truth[0];
    free(truth);
    image_close(&image);
    return first;
}

static void uneven_sum_is_exactly_67552(void **state)
{
    (void)state;
    struct spec spec = spec_of(JIT_E4M3, JIT_E4M3, JIT_F32, 1, 1, 16384);
    spec.fill = FILL_UNEVEN;
    struct range range = first_range(&spec);
    assert_true(range.lowest == 67552 && range.highest == 67552);
}

static void judge_sees_one_wrong_bit_and_one_stray_byte(void **state)
{
    (void)state;
    struct spec spec = spec_grouped(spec_of(JIT_E4M3, JIT_E5M2, JIT_F32, 40, 20, 200), 3);
    spec.scales[0] = BY_1X128;
    spec.scales[1] = BY_128X128;
    spec.division = DIVIDE_SHORT;
    struct image image = image_open(&spec);
    struct range *truth = truth_of(&image);
    assert_int_equal(truth_judge(&image, truth, image.memory).wrong, image.spans[2].end * spec.n);
    unsigned char *after = compute(&image);
    after[image_offset(&image, PART_D, (struct position){0, 0, 19})] ^= 1;
    after[image_offset(&image, PART_D, (struct position){0, 39, 0})] = 0;
    after[image.arena.output] = after[image.arena.bytes - 1] = 0;
    struct findings findings = truth_judge(&image, truth, after);
    assert_int_equal(findings.wrong, 1);
    assert_int_equal(findings.strays, 3);
    assert_non_null(strstr(findings.text, "[0][19] is"));
    free(after);
    free(truth);
    image_close(&image);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_types_have_their_values),
        cmocka_unit_test(reference_agrees_with_a_naive_product),
        cmocka_unit_test(uneven_sum_is_exactly_67552),
        cmocka_unit_test(judge_sees_one_wrong_bit_and_one_stray_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
