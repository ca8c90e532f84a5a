/* Each family's results, over its search space and the calls that it takes. */
#include "tests.h"

#include "jit/build.h"
#include "jit/numbers.h"
#include "schedule.h"
#include "support/settings.h"

enum { RECIPES_PER_KNOB = 6, FEWEST_RECIPES = 30, MOST_RECIPES = 64, SAMPLED_RECIPES = 4 };

struct tally {
    int runs, failures, degraded;
};

static void run_job(struct context *context, const struct job *job, CUstream stream,
                    struct tally *tally)
{
    struct product product;
    product_open(&product, &job->call);
    for (int i = 0; i < job->variant_count; i++) {
        tally->runs++;
        tally->failures += !forced_is_right(context, &job->variants[i], &product, stream);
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

void matches_the_reference_on_random_calls(void **state)
{
    const struct family *family = *state;
    struct context *context = forced_require();
    int recipes = (int)min64(MOST_RECIPES,
                             max64(FEWEST_RECIPES, (int64_t)RECIPES_PER_KNOB * family->knob_count));
    struct schedule schedule = schedule_make(family, &context->target, settings_seed(),
                                             settings_scaled(recipes), settings_scale() >= 1);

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
}

static void run_candidates_of_some_recipes(struct context *context, const struct family *family,
                                           const struct call *call, struct tally *tally)
{
    struct problem problem = problem_of(call);
    struct variant samples[SAMPLED_RECIPES];
    int count = variants_sample(family, &problem, &context->target, NULL, SAMPLED_RECIPES, samples);
    struct candidates candidates = family_candidates(family, &problem, &context->target);
    struct product product;
    product_open(&product, call);
    for (int i = 0; i < candidates.count; i++) {
        const struct variant *variant = &candidates.items[i].variant;
        struct recipe recipe = variant_recipe(variant, &problem, &context->target);
        bool sampled = false;
        for (int j = 0; j < count && !sampled; j++) {
            struct recipe sample = variant_recipe(&samples[j], &problem, &context->target);
            sampled = recipe_equal(&recipe, &sample);
        }
        tally->runs += sampled;
        tally->failures += sampled && !forced_is_right(context, variant, &product, NULL);
    }
    product_close(&product);
    candidates_free(&candidates);
}

void never_reads_c_when_beta_is_zero(void **state)
{
    const struct family *family = *state;
    struct context *context = forced_require();
    struct tally tally = {0};
    /* The second is deep enough to split, and its C is aligned for the families that need that. */
    struct call calls[] = {call_linear(65, 67, 64), call_linear(65, 67, 2048)};
    calls[1].c.padding = 5;
    for (int i = 0; i < COUNT_OF(calls); i++) {
        calls[i].data = DATA_ONES;
        run_candidates_of_some_recipes(context, family, &calls[i], &tally);
    }
    assert_int_equal(tally.failures, 0);
    if (tally.runs == 0)
        family_was_not_run(family, &context->target);
}
