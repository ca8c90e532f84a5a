#include "autotune/screening.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "jit/build.h"

enum { SCREEN_GROUP = 6 };

/* Default tuning gives such a call fewer turns. */
static const double long_call_ns = 2e6;

static const struct race_rules screen_rules = {2, 1.5e5, 48, MIXED};
/* To catch a variant that fails only now and then. */
static const struct race_rules thorough_rules = {40, 1e6, 384, MIXED};

bool tuner_has_time(struct tuner *tuner)
{
    tuner->cut_short |= tuner->budget_seconds > 0 && tuner->pacer_ns > 0 &&
                        span_seconds(tuner->span) > tuner->budget_seconds;
    return !tuner->cut_short;
}

static bool is_custom(const struct tuner *tuner)
{
    return tuner->candidates->problem->operation->custom != NULL;
}

/* If the context has not survived, the watch keeps its suspects. */
static status end_step(struct tuner *tuner, status outcome)
{
    if (tuner->watch && (outcome == STATUS_OK || cu.CtxSynchronize() == CUDA_SUCCESS))
        watch_end(tuner->watch);
    return outcome;
}

struct race_rules tuner_fit_rules(const struct tuner *tuner, const struct race_rules *rules,
                                  double call_ns)
{
    struct race_rules fitted = *rules;
    if (tuner->exhaustive || call_ns <= long_call_ns)
        return fitted;
    fitted.turns = (int)ceil(rules->turns * long_call_ns / call_ns);
    if (call_ns > VERY_LONG_CALL_NS)
        fitted.most_calls = 1;
    return fitted;
}

status tuner_race(struct tuner *tuner, const struct race_rules *rules, double call_ns,
                  const struct contender *contenders, int count, struct timing *timings)
{
    watch_begin(tuner->watch, (rules->turns * count + 1) * fmax(call_ns, rules->turn_ns));
    return end_step(tuner, race_run(&tuner->trial, rules, call_ns, contenders, count, timings));
}

/* Rejects a candidate for the failure just met. NVRTC's refusal of its source would recur, and so
 * would a cluster that has no room, or the driver's refusal of a user's launch. Anything else may
 * pass. */
static void lose(struct tuner *tuner, struct candidate *candidate, status cause)
{
    candidate_reject(candidate, failure_text());
    if (cause == STATUS_COMPILE && tuner->refusals++ == 0)
        failure_save(tuner->refusal_text);
    if (cause != STATUS_COMPILE && cause != STATUS_UNSUPPORTED &&
        !(cause == STATUS_DRIVER && is_custom(tuner))) {
        tuner->fault = cause;
        failure_save(tuner->fault_text);
    }
}

/* A candidate's failure rejects it, unless it took the context down with it. */
static status reject_or_stop(struct tuner *tuner, struct candidate *candidate, status cause)
{
    if (cause == STATUS_MISTAKE)
        return cause;
    lose(tuner, candidate, cause);
    if (CU(StreamSynchronize, tuner->trial.stream) == STATUS_OK)
        return STATUS_OK;
    return FAIL(STATUS_DRIVER, "while checking %s: %s", variant_format(&candidate->variant).text,
                failure_text());
}

status tuner_load(struct tuner *tuner, const struct candidate *candidate, struct plan *plan)
{
    return plan_make(tuner->trial.context, &tuner->trial.problem, &candidate->variant,
                     candidate->binary, plan);
}

status tuner_check(struct tuner *tuner, struct candidate *candidate, struct plan *plan)
{
    if (candidate->binary->degraded) {
        candidate_reject(candidate, BINARY_DEGRADED);
        return STATUS_OK;
    }
    struct contender contender = contender_of_plan(plan);
    struct verdict verdict = {0};
    status outcome = tuner_load(tuner, candidate, plan);
    if (outcome == STATUS_OK) {
        watch_suspect(tuner->watch, &candidate->variant);
        watch_begin(tuner->watch, 0);
        outcome = end_step(tuner, trial_check(&tuner->trial, &contender, &verdict));
    }
    if (outcome != STATUS_OK)
        return reject_or_stop(tuner, candidate, outcome);
    candidate->wrong = !verdict.passed;
    if (candidate->wrong)
        snprintf(candidate->rejection, sizeof candidate->rejection,
                 "wrong result: %" PRId64 " bad elements, error %.3g", verdict.wrong,
                 verdict.error);
    return STATUS_OK;
}

static void give_time(struct tuner *tuner, struct candidate *candidate, const struct plan *plan,
                      double ns)
{
    candidate->screen_ns = candidate->measured_ns = ns;
    candidate->round = ROUND_SCREEN;
    if (tuner->pacer_ns == 0 || CLEAR_LOSS * ns < tuner->pacer_ns) {
        tuner->pacer = *plan;
        tuner->pacer_ns = ns;
    }
}

/* Times sound candidates beside the pacer, and scales their times to its. The clock moves by more
 * than good candidates differ, but not within one short race. plans[0] is for the pacer. */
static status screen(struct tuner *tuner, struct candidate **group, struct plan *plans, int count,
                     double call_ns)
{
    struct contender contenders[1 + SCREEN_GROUP];
    struct timing timings[1 + SCREEN_GROUP];
    int first = tuner->pacer_ns > 0 ? 0 : 1;
    plans[0] = tuner->pacer;
    for (int i = first; i <= count; i++)
        contenders[i] = contender_of_plan(&plans[i]);
    for (int i = 0; i < count; i++)
        watch_suspect(tuner->watch, &group[i]->variant);
    bool thorough = tuner->watch && tuner->watch->unexplained > 0;
    struct race_rules rules = tuner_fit_rules(tuner, thorough ? &thorough_rules : &screen_rules,
                                              first == 0 ? tuner->pacer_ns : call_ns);
    status outcome =
        tuner_race(tuner, &rules, call_ns, &contenders[first], 1 + count - first, &timings[first]);
    for (int i = 0; i < count && outcome != STATUS_OK; i++)
        TRY(reject_or_stop(tuner, group[i], outcome));
    if (outcome != STATUS_OK)
        return STATUS_OK;

    /* A search keeps the cores busy for long, and a turn that is queued late must not lose it the
     * winner. */
    for (int i = first; i <= count && is_custom(tuner); i++)
        timings[i].mean_ns = timings[i].fastest_ns;
    double scale = first == 0 ? tuner->pacer_ns / timings[0].mean_ns : 1;
    for (int i = 0; i < count; i++)
        give_time(tuner, group[i], &plans[1 + i], scale * timings[1 + i].mean_ns);
    return STATUS_OK;
}

/* With no model, one call says how many fill a turn. For a slow loser that is time enough. */
static status screen_unknown(struct tuner *tuner, struct candidate *candidate, struct plan plans[2])
{
    static const struct race_rules one_call = {.turns = 2, .turn_ns = 1, .most_calls = 1};
    const double surely_lost = 2;
    struct contender contender = contender_of_plan(&plans[1]);
    struct timing timing;
    watch_suspect(tuner->watch, &candidate->variant);
    /* The check has shown that a call ends within the watch's patience. */
    watch_begin(tuner->watch, tuner->watch ? 1e9 * tuner->watch->patience / 2 : 0);
    status outcome = end_step(tuner, race_run(&tuner->trial, &one_call, 1, &contender, 1, &timing));
    if (outcome != STATUS_OK)
        return reject_or_stop(tuner, candidate, outcome);
    if (tuner->pacer_ns == 0 || timing.fastest_ns < screen_rules.turn_ns ||
        timing.fastest_ns < surely_lost * tuner->pacer_ns)
        return screen(tuner, &candidate, plans, 1, fmax(timing.fastest_ns, tuner->pacer_ns));
    give_time(tuner, candidate, &plans[1], timing.fastest_ns);
    return STATUS_OK;
}

/* For a candidate that an earlier process has screened. */
static status resume(struct tuner *tuner, struct candidate *candidate)
{
    struct plan plan;
    TRY(tuner_load(tuner, candidate, &plan));
    give_time(tuner, candidate, &plan, candidate->screen_ns);
    return STATUS_OK;
}

/* Some of the tuner's candidates, and the index of each one's recipe. */
struct batch {
    struct candidates candidates;
    int *recipe_of;
};

static status screen_recipe(struct tuner *tuner, const struct built *built,
                            const struct batch *batch)
{
    struct candidate *group[SCREEN_GROUP];
    struct plan plans[1 + SCREEN_GROUP];
    int count = 0;
    if (built->status == STATUS_MISTAKE)
        return built->status;
    for (int i = 0; i < batch->candidates.count; i++) {
        struct candidate *candidate = &batch->candidates.items[i];
        if (batch->recipe_of[i] != built->index || candidate->rejection[0])
            continue;
        candidate->binary = built->binary;
        if (built->status != STATUS_OK)
            lose(tuner, candidate, built->status);
        else if (candidate->round != ROUND_NONE)
            TRY(resume(tuner, candidate));
        else
            TRY(tuner_check(tuner, candidate, &plans[1 + count]));
        bool waits = !candidate->rejection[0] && candidate->round == ROUND_NONE;
        if (waits && is_custom(tuner))
            TRY(screen_unknown(tuner, candidate, plans));
        else if (waits)
            group[count++] = candidate;
        if (count == SCREEN_GROUP) {
            TRY(screen(tuner, group, plans, count, group[0]->model_ns));
            count = 0;
        }
        watch_note(tuner->watch, candidate);
    }
    return count > 0 ? screen(tuner, group, plans, count, group[0]->model_ns) : STATUS_OK;
}

static int by_standing(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    if (a->round != b->round)
        return b->round - a->round;
    return (a->measured_ns > b->measured_ns) - (a->measured_ns < b->measured_ns);
}

void tuner_sort(struct tuner *tuner)
{
    struct candidates *candidates = tuner->candidates;
    qsort(candidates->items, (size_t)candidates->count, sizeof *candidates->items, by_standing);
}

static status open_trial(struct tuner *tuner, struct context *context)
{
    /* Its kernels compile while all the cores are busy. */
    const double compiles_ns = 5e9;
    const struct problem *problem = tuner->candidates->problem;
    watch_suspect(tuner->watch, &(struct variant){operation_plain_family(problem->operation)});
    watch_begin(tuner->watch, compiles_ns);
    return end_step(tuner, trial_open(context, problem, &tuner->trial));
}

/* Gives candidates their earlier fates. Those that were rejected leave the batch, by its front. */
static void recall(const struct tuner *tuner, struct candidates *batch)
{
    for (struct candidate *item = batch->items; item < batch->items + batch->count; item++) {
        if (!watch_recall(tuner->watch, item) || !item->rejection[0])
            continue;
        struct candidate rejected = *item;
        *item = batch->items[0];
        *batch->items++ = rejected;
        batch->count--;
    }
}

status tuner_screen(struct tuner *tuner, struct context *context, int first)
{
    const struct candidates *all = tuner->candidates;
    struct batch batch = {{all->problem, all->target, all->items + first, all->count - first},
                          malloc((size_t)all->count * sizeof(int))};
    struct recipe *recipes = NULL;
    struct build *build = NULL;
    int recipe_count = 0;
    recall(tuner, &batch.candidates);
    status outcome = batch.recipe_of ? candidates_recipes(&batch.candidates, &recipes,
                                                          &recipe_count, batch.recipe_of)
                                     : FAIL_MEMORY();
    if (outcome == STATUS_OK)
        outcome = build_start_sparing(recipes, recipe_count, is_custom(tuner), &build);
    if (outcome == STATUS_OK && !tuner->trial.stream)
        outcome = open_trial(tuner, context);
    /* Each recipe's candidates are screened while the other recipes compile. */
    for (struct built built;
         outcome == STATUS_OK && tuner_has_time(tuner) && build_next(build, &built);)
        outcome = screen_recipe(tuner, &built, &batch);
    if (build)
        build_finish(build);
    free(recipes);
    free(batch.recipe_of);
    tuner_sort(tuner);
    return outcome;
}
