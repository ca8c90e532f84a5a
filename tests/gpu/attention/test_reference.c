/* The reference and the judge of test_attention, on the host alone. */
#include "draw.h"
#include "judge.h"
#include "known.h"
#include "support/element.h"
#include "support/gpu.h"
#include "support/settings.h"
#include "tests/support/check.h"

TEST(the_reference_gives_the_known_answers)
{
    for (const struct known *known = known_calls; known->name; known++) {
        struct spec spec = known_spec(known);
        struct image image = known_image(known, &spec);
        struct truth truth = truth_of(&image);
        assert_int_equal(truth.count, known->q_len);
        for (int64_t i = 0; i < truth.count * spec.dim; i++)
            assert_that(truth.rows[i / spec.dim].values[i % spec.dim] ==
                            known->answers[i / spec.dim],
                        "%s", known->name);
        truth_free(&truth);
        image_close(&image);
    }
}

/* The scores are 0.25 * 8 * (0, 1, 2), capped at 2, and the mask adds (1, 0, -inf). */
TEST(the_reference_scales_then_caps_then_masks)
{
    struct spec spec = spec_of(USE_MASKED, 1, 1, 1, 1, 3);
    spec.dim = 8;
    spec.scale = 0.25;
    spec.softcap = 2;
    spec.mask = JIT_F32;
    struct image image = image_open(&spec);
    image_set_row(&image, OPERAND_Q, (struct position){0}, 1);
    for (int key = 0; key < 3; key++) {
        image_set_row(&image, OPERAND_K, (struct position){.row = key}, key);
        image_set_row(&image, OPERAND_V, (struct position){.row = key}, 10 * (key + 1));
    }
    memcpy((void *)image.arena.args.mask.data, (float[]){1, 0, -INFINITY}, 3 * sizeof(float));
    struct truth truth = truth_of(&image);
    /* e^1 is 2.718282, and e^(2 tanh 1) is 4.586826. */
    assert_near(truth.rows[0].values[7], (27.18282 + 91.73652) / 7.305108, 1e-6);
    assert_near(truth.rows[0].lse, 1.988574, 1e-6);
    truth_free(&truth);
    image_close(&image);
}

enum slip { SLIP_NONE, SLIP_LAST_KEY, SLIP_COARSE_WEIGHTS };

static float element_of(const jit_attention_args *args, enum operand operand,
                        const unsigned char *row, int64_t column)
{
    jit_dtype dtype = operand_dtype(args, operand);
    int bytes = element_bytes(dtype);
    return (float)element_decode(dtype, element_load(row + column * bytes, bytes));
}

static float score_of(const struct image *image, struct position query, struct position key)
{
    const jit_attention_args *args = &image->arena.args;
    int64_t diagonal = query.row;
    if (args->causal == JIT_CAUSAL_BOTTOM_RIGHT)
        diagonal += key_count(args, key.batch) - query_count(args, key.batch);
    if (args->causal && key.row > diagonal + args->ahead)
        return -INFINITY;
    if (args->window && key.row <= diagonal - args->window)
        return -INFINITY;
    const unsigned char *q = row_at(args, OPERAND_Q, query);
    const unsigned char *k = row_at(args, OPERAND_K, key);
    float score = 0;
    for (int64_t i = 0; i < args->dim; i++)
        score += element_of(args, OPERAND_Q, q, i) * element_of(args, OPERAND_K, k, i);
    score *= (float)(isnan(args->scale) ? 1 / sqrt((double)args->dim) : args->scale);
    if (args->softcap != 0) /* with a tanh of 11 bits */
        score = (float)(args->softcap * element_round(JIT_F16, tanh(score / args->softcap)));
    if (args->mask.data)
        score += element_of(args, OPERAND_MASK, row_at(args, OPERAND_MASK, query), key.row);
    return score;
}

/* As a kernel does it: in fp32, with a running maximum, and with the weights rounded to 16 bits. */
static void imitate_row(const struct image *image, struct position at, enum slip slip)
{
    const jit_attention_args *args = &image->arena.args;
    float *sums = host_allocate(args->dim, sizeof *sums);
    float highest = -INFINITY;
    float total = 0;
    struct position key = {at.batch, at.head / (args->heads / args->kv_heads)};
    for (; key.row < key_count(args, at.batch) - (slip == SLIP_LAST_KEY); key.row++) {
        float score = score_of(image, at, key);
        if (score == -INFINITY)
            continue;
        float decay = expf(highest - fmaxf(highest, score));
        highest = fmaxf(highest, score);
        float weight = expf(score - highest);
        total = total * decay + weight;
        weight = (float)element_round(slip == SLIP_COARSE_WEIGHTS ? JIT_BF16 : args->dtype, weight);
        const unsigned char *v = row_at(args, OPERAND_V, key);
        for (int64_t i = 0; i < args->dim; i++)
            sums[i] = sums[i] * decay + weight * element_of(args, OPERAND_V, v, i);
    }
    for (int64_t i = 0; i < args->dim; i++)
        element_store(args->dtype, total == 0 ? 0 : sums[i] / total,
                      row_at(args, OPERAND_OUT, at) + i * sizeof(uint16_t));
    if (args->lse.data)
        element_store(JIT_F32, highest + logf(total), row_at(args, OPERAND_LSE, at));
    free(sums);
}

/* Writes the outputs into the image. */
static struct truth imitate(const struct image *image, enum slip slip)
{
    struct truth truth = truth_of(image);
    for (int64_t i = 0; i < truth.count; i++)
        imitate_row(image, truth.rows[i].at, slip);
    return truth;
}

static struct findings findings_of(const struct image *image, const struct truth *truth)
{
    return judge_outputs(image, truth, image->memory + image->arena.outputs);
}

static struct findings imitate_and_judge(const struct spec *spec, enum slip slip)
{
    struct image image = image_open(spec);
    struct truth truth = imitate(&image, slip);
    struct findings findings = findings_of(&image, &truth);
    if (slip == SLIP_NONE && !findings_are_clean(&findings))
        print_error("%s\n%s", image_describe(&image).text, findings.text);
    truth_free(&truth);
    image_close(&image);
    return findings;
}

TEST(a_kernels_arithmetic_passes_on_random_calls)
{
    struct random random = {settings_seed()};
    for (int done = 0; done < settings_scaled(20 * SCORES_KINDS);) {
        struct model model = draw_features(&random, done % 2 ? JIT_F16 : JIT_BF16);
        struct spec spec = draw_spec(&random, &model, true, done % SCORES_KINDS);
        if (truth_work(&spec) > TRUTH_BUDGET / 100)
            continue;
        struct findings findings = imitate_and_judge(&spec, SLIP_NONE);
        assert_true(findings_are_clean(&findings));
        done++;
    }
}

TEST(one_key_left_out_of_a_thousand_is_caught)
{
    struct spec spec = spec_of(USE_CAUSAL, 1, 1, 1, 16, 1000);
    spec.causal = JIT_CAUSAL_NONE;
    struct findings findings = imitate_and_judge(&spec, SLIP_LAST_KEY);
    assert_false(findings_are_clean(&findings));
}

TEST(weights_of_too_few_bits_are_caught)
{
    struct spec spec = spec_of(USE_MASKED, 1, 1, 1, 64, 100);
    struct findings findings = imitate_and_judge(&spec, SLIP_COARSE_WEIGHTS);
    assert_false(findings_are_clean(&findings));
}

/* Changes one element, expects that one fault with those words, and puts the element back. */
static void assert_caught(const struct image *image, const struct truth *truth, unsigned char *at,
                          jit_dtype dtype, double value, const char *words)
{
    uint64_t before = element_load(at, element_bytes(dtype));
    element_store(dtype, value, at);
    struct findings findings = findings_of(image, truth);
    assert_false(findings_are_clean(&findings));
    assert_contains(findings.text, words);
    memcpy(at, &before, element_bytes(dtype));
    findings = findings_of(image, truth);
    assert_true(findings_are_clean(&findings));
}

TEST(a_planted_element_is_caught_and_named)
{
    struct spec spec = spec_of(USE_PACKED, 3, 4, 2, 20, 90);
    spec.storage[OPERAND_OUT].padding[AXIS_ROW] = 8;
    struct image image = image_open(&spec);
    struct truth truth = imitate(&image, SLIP_NONE);
    const jit_attention_args *args = &image.arena.args;
    const struct position at = {0, 3, 7};
    unsigned char *row = row_at(args, OPERAND_OUT, at);
    unsigned char *lse = row_at(args, OPERAND_LSE, at);
    const char *name = "batch 0 head 3 row 7 column 5 is";
    unsigned char *element = row + 5 * sizeof(uint16_t);

    assert_caught(&image, &truth, element, JIT_BF16, element_of(args, OPERAND_OUT, row, 5) + 0.02,
                  name);
    assert_caught(&image, &truth, element, JIT_BF16, NAN, name);
    assert_caught(&image, &truth, lse, JIT_F32, *(float *)lse + 0.01, "head 3 row 7 has lse");
    assert_caught(&image, &truth, lse, JIT_F32, NAN, "head 3 row 7 has lse");
    assert_caught(&image, &truth, row + spec.dim * sizeof(uint16_t), JIT_BF16, 0, "2 stray bytes");
    assert_caught(&image, &truth, (unsigned char *)args->out.data - 2, JIT_BF16, 0, "out[-1]");
    truth_free(&truth);
    image_close(&image);
}

TEST(rows_that_are_not_computed_must_still_be_written)
{
    struct spec spec = spec_of(USE_CAUSAL, 1, 2, 1, 600, 1000);
    struct image image = image_open(&spec);
    struct truth truth = truth_of(&image);
    assert_true(truth_work(&spec) > TRUTH_BUDGET);
    assert_int_equal(findings_of(&image, &truth).counts[FAULT_ELEMENT], 2 * spec.q_len * spec.dim);
    truth_free(&truth);
    image_close(&image);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_reference_gives_the_known_answers),
        cmocka_unit_test(the_reference_scales_then_caps_then_masks),
        cmocka_unit_test(a_kernels_arithmetic_passes_on_random_calls),
        cmocka_unit_test(one_key_left_out_of_a_thousand_is_caught),
        cmocka_unit_test(weights_of_too_few_bits_are_caught),
        cmocka_unit_test(a_planted_element_is_caught_and_named),
        cmocka_unit_test(rows_that_are_not_computed_must_still_be_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
