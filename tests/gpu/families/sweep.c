/* Each family's results, over its search space and the calls that it takes. */
#include "tests.h"

#include <inttypes.h>

#include "jit/build.h"
#include "jit/numbers.h"
#include "spy.h"
#include "stream_k.h"
#include "support/settings.h"

enum { RECIPES_PER_KNOB = 4, FEWEST_RECIPES = 24, MOST_RECIPES = 48 };

struct tally {
    int runs, failures, degraded;
    /* Runs of the persistent family that shared their last wave, and in what ways. */
    int shared, under_a_wave, several_waves, many_to_a_tile, many_to_a_helper, idle_helpers;
};

static void note_sharing(struct stream_schedule schedule, struct tally *tally)
{
    enum { MANY = 4 };
    if (schedule.pieces == 0)
        return;
    unsigned owners = schedule.shared_units.value;
    tally->shared++;
    tally->under_a_wave += schedule.whole_units == 0;
    tally->several_waves += schedule.whole_units >= 2 * (schedule.helpers + owners);
    tally->many_to_a_tile += schedule.pieces >= MANY * owners;
    tally->many_to_a_helper += schedule.pieces > (MANY - 1) * schedule.helpers;
    tally->idle_helpers += schedule.helpers > schedule.pieces;
}

static void inspect_launch(struct context *context, const struct variant *variant,
                           const struct product *product, CUstream stream, struct tally *tally)
{
    struct plan plan;
    struct gemm_operands operands = operands_of(product);
    assert_true(force(context, &product->call, variant, &plan));
    if (variant->family == &gemm_persistent)
        note_sharing(spy_schedule(&plan, &operands, stream), tally);
    int max_sms = product->call.max_sms;
    if (max_sms == 0 || max_sms >= context->target.sm_count)
        return;
    int64_t blocks = spy_largest_grid(&plan, &operands, stream);
    if (blocks > max_sms) {
        print_error("TOO MANY BLOCKS, %" PRId64 ", in %s\n", blocks, gpu_watched());
        tally->failures++;
    }
}

static void run_job(struct context *context, const struct job *job, CUstream stream,
                    struct tally *tally)
{
    struct product product;
    product_open(&product, &job->call);
    for (int i = 0; i < job->variant_count; i++) {
        tally->runs++;
        if (forced_is_right(context, &job->variants[i], &product, stream))
            inspect_launch(context, &job->variants[i], &product, stream, tally);
        else
            tally->failures++;
    }
    tally->failures += !product_inputs_are_untouched(&product);
    product_close(&product);
}

static void run_recipe(struct context *context, const struct schedule *schedule,
                       const struct built *built, CUstream stream, struct tally *tally)
{
    for (int i = 0; i < schedule->job_count; i++) {
        const struct job *job = &schedule->jobs[i];
        if (job->recipe != built->index)
            continue;
        if (built->status != STATUS_OK) {
            print_error("NOT COMPILED: %s\n    variant %s\n    %s\n", call_format(&job->call).text,
                        variant_format(&job->variants[0]).text, failure_text());
            tally->failures++;
            return;
        }
        if (built->binary->degraded) {
            print_message("DEGRADED, so not run: %s\n    variant %s\n",
                          call_format(&job->call).text, variant_format(&job->variants[0]).text);
            tally->degraded++;
            return;
        }
        run_job(context, job, stream, tally);
    }
}

/* Fails unless something ran and all was right. Frees the schedule. */
static struct tally sweep(struct context *context, const struct family *family,
                          struct schedule schedule)
{
    CUstream stream = gpu_stream();
    struct tally tally = {0};
    struct build *build = NULL;
    assert_ok(build_start(schedule.recipes, schedule.recipe_count, &build));
    for (struct built built; build_next(build, &built);) {
        run_recipe(context, &schedule, &built, stream, &tally);
        gpu_watch("the compiler");
    }
    build_finish(build);
    GPU(StreamDestroy, stream);

    print_message("%s: %d recipes (%d degraded), %d calls, %d variants run, %d failures\n",
                  family->name, schedule.recipe_count, tally.degraded, schedule.job_count,
                  tally.runs, tally.failures);
    schedule_free(&schedule);
    assert_int_equal(tally.failures, 0);
    if (tally.runs == 0)
        family_was_not_run(family, &context->target);
    return tally;
}

/* Each type's test draws the whole family's schedule, so that they share out its knobs' values. */
void matches_the_reference_on_random_calls(void **state)
{
    const struct subject *subject = *state;
    const struct family *family = subject->family;
    struct context *context = forced_require();
    if (!family_takes_type(family, subject->dtype, &context->target))
        skip();
    int recipes = (int)min64(MOST_RECIPES,
                             max64(FEWEST_RECIPES, (int64_t)RECIPES_PER_KNOB * family->knob_count));
    struct schedule whole = schedule_make(family, &context->target, settings_seed(),
                                          settings_scaled(recipes), settings_scale() >= 1);
    sweep(context, family, schedule_keep_type(whole, subject->dtype));
}

void stream_k_matches_the_reference_on_random_calls(void **state)
{
    (void)state;
    struct context *context = forced_require();
    struct tally tally = sweep(
        context, &gemm_persistent,
        stream_k_schedule(&context->target, settings_seed(), settings_scaled(STREAM_K_RECIPES)));
    assert_int_equal(tally.shared, tally.runs);
    assert_true(tally.under_a_wave > 0);
    assert_true(tally.several_waves > 0);
    assert_true(tally.many_to_a_tile > 0);
    assert_true(tally.many_to_a_helper > 0);
    assert_true(tally.idle_helpers > 0);
}
