/* Each family's results, over its search space and the calls that it takes. */
#include "tests.h"

#include "support/settings.h"

enum { PUBLIC_CALLS = 4 };

/* Most of those that can be are column-major. */
static void sweep_public_calls(struct context *context, enum kind kind)
{
    struct random random = {settings_seed() * KINDS + kind};
    int failures = 0;
    for (int turn = 0; turn < settings_scaled(PUBLIC_CALLS); turn++) {
        struct spec model = draw_model(&random, kind, turn);
        struct spec spec = draw_spec(&random, &model, turn % 4 != 2);
        spec.column_major = !spec.grouped && turn % 4 != 2;
        spec.fill = turn % 4 == 3 ? FILL_NORMAL : FILL_WHOLE;
        failures += !task_is_right(&(struct task){&spec}, context);
    }
    assert_int_equal(failures, 0);
}

/* More knobs, or fewer kinds of call, earn a family more recipes for each. */
static int count_recipes(const struct family *family, const struct target *target)
{
    enum { FEWEST = 2, PER_KNOB = 3 };
    int kinds = 0;
    for (enum kind kind = 0; kind < KINDS; kind++)
        kinds += family_takes_kind(family, kind, target);
    return settings_scaled(FEWEST + PER_KNOB * family->knob_count / (kinds ? kinds : 1));
}

static void sweep(void **state, enum kind kind)
{
    struct context *context = forced_require();
    const struct family *family = family_of(state);
    if (!family) {
        sweep_public_calls(context, kind);
        return;
    }
    const struct target *target = &context->target;
    struct docket docket = agenda_make(family, kind, target, count_recipes(family, target));
    run_docket(&docket, family, context, task_is_right);
}

void fp8_matches_the_reference(void **state)
{
    sweep(state, KIND_FP8);
}

void fp8_by_blocks_matches_the_reference(void **state)
{
    sweep(state, KIND_FP8_BLOCKS);
}

void int8_matches_the_reference(void **state)
{
    sweep(state, KIND_INT8);
}

void int4_matches_the_reference(void **state)
{
    sweep(state, KIND_INT4);
}

void fp4_matches_the_reference(void **state)
{
    sweep(state, KIND_FP4);
}

void groups_of_16_bits_match_the_reference(void **state)
{
    sweep(state, KIND_GROUPED_16_BIT);
}

void quantised_groups_match_the_reference(void **state)
{
    sweep(state, KIND_GROUPED_QUANTISED);
}
