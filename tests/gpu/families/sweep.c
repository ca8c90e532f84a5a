/* Each family's results, over its search space and the calls that it takes. */
#include "tests.h"

#include "jit/build.h"
#include "jit/numbers.h"
#include "spy.h"
#include "stream_k.h"
#include "support/settings.h"

enum { RECIPES_PER_KNOB = 6, FEWEST_RECIPES = 30, MOST_RECIPES = 64 };

struct tally {
    int runs, failures, degraded;
    /* Runs of the persistent family that shared their last wave, and in what ways. */
    int shared, under_a_wave, several_waves, many_to_a_tile, many_to_a_helper, idle_helpers;
};

static void note_sharing(struct context *context, const struct variant *variant,
                         const struct product *product, CUstream stream, struct tally *tally)
{
    enum { MANY = 4 };
    struct plan plan;
    struct gemm_operands operands = operands_of(product);
    if (variant->family != &gemm_persistent || !force(context, &product->call, variant, &plan))
        return;
    struct stream_schedule schedule = spy_schedule(&plan, &operands, stream);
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

static void run_job(struct context *context, const struct job *job, CUstream stream,
                    struct tally *tally)
{
    struct product product;
    product_open(&product, &job->call);
    for (int i = 0; i < job->variant_count; i++) {
        tally->runs++;
        tally->failures += !forced_is_right(context, &job->variants[i], &product, stream);
        note_sharing(context, &job->variants[i], &product, stream, tally);
    }
    tally->failures += !matrix_is_untouched(&product.a) + !matrix_is_untouched(&product.b);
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

void matches_the_reference_on_random_calls(void **state)
{
    const struct family *family = *state;
    struct context *context = forced_require();
    int recipes = (int)min64(MOST_RECIPES,
                             max64(FEWEST_RECIPES, (int64_t)RECIPES_PER_KNOB * family->knob_count));
    sweep(context, family,
          schedule_make(family, &context->target, settings_seed(), settings_scaled(recipes),
                        settings_scale() >= 1));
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
