/* Every form of a format, on random sizes and layouts and on hard data. A form has several kernels.
 * Each type of values takes another of them, and another seed turns that choice. */
#include "autotune/race.h"
#include "families/variants.h"
#include "host/quantise/arguments.h"
#include "support/settings.h"
#include "tests.h"

enum { MOST_FORMS = 8 };

static int list_forms(jit_dtype format, struct form forms[MOST_FORMS])
{
    static const struct form all[] = {
        {JIT_I8},
        {JIT_I8, JIT_PER_MATRIX},
        {JIT_I8, JIT_PER_ROW},
        {JIT_I8, JIT_PER_1X128},
        {JIT_I8, JIT_PER_128X128},
        {JIT_INT4, .group = 32, .zero_points = true},
        {JIT_INT4, .group = 64},
        {JIT_INT4, .group = 128, .zero_points = true},
        {JIT_INT4, .group = 384},
        {JIT_INT4, .group = 0, .zero_points = true},
        {JIT_NVFP4},
        {JIT_NVFP4, .tensor_scale = TENSOR_SCALE_COMPUTED},
        {JIT_NVFP4, .tensor_scale = TENSOR_SCALE_GIVEN},
        {JIT_MXFP4},
    };
    int count = 0;
    for (int i = 0; i < COUNT_OF(all); i++) {
        if (all[i].format == (is_4_bit(format) ? format : JIT_I8)) {
            forms[count] = all[i];
            forms[count++].format = format;
        }
    }
    return count;
}

/* Long rows take whole blocks of threads, and then more than those hold. */
static struct sizes draw_sizes(int round, struct random *random)
{
    static const int edges[] = {1, 2, 15, 16, 17, 127, 128, 129, 256, 300, 1024};
    struct sizes sizes = {random_between(random, 1, 200), random_between(random, 1, 500),
                          random_between(random, 1, 3), round % 4 > 0};
    if (round % 3 == 0)
        sizes.columns = RANDOM_CHOICE(random, edges);
    if (round % 3 == 1) {
        sizes.rows = random_between(random, 1, 5);
        sizes.columns = round % 2 ? random_between(random, 600, 5000) : 16384 + 1000 * round;
    }
    return sizes;
}

static bool passes_its_trial(const struct plan *plan)
{
    struct trial trial;
    struct verdict verdict = {0};
    struct contender contender = contender_of_plan(plan);
    assert_ok(trial_open(plan->context, &plan->problem, &trial));
    assert_ok(trial_check(&trial, &contender, &verdict));
    trial_close(&trial);
    if (!verdict.passed)
        print_error("the trial finds %d words wrong in %s\n", (int)verdict.wrong, gpu_watched());
    return verdict.passed;
}

/* `turn` picks the variant, whatever the model thinks of these sizes. */
static struct plan queue_variant(struct context *context, const struct image *image, unsigned turn)
{
    struct quantise quantise;
    struct quantise_call call;
    assert_ok(quantise_read_problem(&image->args, image->action, &quantise));
    assert_ok(quantise_read_call(&image->args, &quantise, image->packed, &call));
    const struct problem problem = quantise_problem(&quantise);
    struct candidates offered = {&problem, &context->target};
    quantise_plain.enumerate(&offered);
    struct plan plan;
    const struct variant *variant = &offered.items[turn % (unsigned)offered.count].variant;
    assert_true(variant_load(context, &problem, variant, &plan));
    candidates_free(&offered);
    assert_ok(plan_launch(&plan, &call, NULL));
    return plan;
}

static bool form_is_right(struct context *context, struct form form, unsigned turn)
{
    struct random random = {settings_seed() * 1000 + 100 * (uint64_t)form.format + turn};
    bool right = true;
    for (int round = 0; right && round < settings_scaled(6); round++) {
        struct image image = image_open(form, draw_sizes(round, &random), &random);
        image_fill(&image, true, &random);
        struct scene scene = scene_open(image);
        struct plan plan = queue_variant(context, &scene.device, turn);
        image_refer(&scene.host);
        right = scene_agrees(&scene, NULL) && (round != 2 || passes_its_trial(&plan));
        if (!right)
            print_error("    by %s\n", variant_format(&plan.variant).text);
        scene_close(&scene);
    }
    return right;
}

void converts_as_the_reference(void **state)
{
    struct context *context = forced_require();
    struct form forms[MOST_FORMS];
    int count = list_forms(format_of(state), forms);
    unsigned turn =
        (unsigned)settings_seed() + (dtype_of(state) == JIT_F32 ? JIT_TF32 : dtype_of(state));
    int failures = 0;
    for (int i = 0; i < count; i++, turn++) {
        struct form form = forms[i];
        form.dtype = dtype_of(state);
        form.scale_dtype = turn % 2 ? JIT_F16 : JIT_BF16;
        failures += !form_is_right(context, form, turn);
        form.given = form.per || is_4_bit(form.format);
        failures += !form_is_right(context, form, turn);
        form.action = ACTION_DEQUANTISE;
        failures += !form_is_right(context, form, turn);
    }
    assert_int_equal(failures, 0);
}

void packs_as_the_reference(void **state)
{
    struct context *context = forced_require();
    struct form forms[MOST_FORMS];
    int count = list_forms(format_of(state), forms);
    int failures = 0;
    for (int i = 0; i < 2 * count; i++) {
        struct form form = forms[i / 2];
        form.action = ACTION_PACK;
        form.dtype = form.scale_dtype = i % 2 ? JIT_F16 : JIT_BF16;
        failures += !form_is_right(context, form, (unsigned)i);
    }
    assert_int_equal(failures, 0);
}
