#include "autotune/tuner.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "autotune/race.h"
#include "jit/build.h"
#include "jit/counters.h"
#include "jit/log.h"
#include "jit/numbers.h"
#include "jit/span.h"

enum { MOST_RACERS = 64, SCREEN_GROUP = 6 };

/* How wide each round is. */
struct breadth {
    int first_heat, second_heat, leaders;
    bool polishes;
};
static const struct breadth default_breadth = {20, 8, 3, true};
static const struct breadth narrow_breadth = {6, 3, 2, false};
static const struct breadth exhaustive_breadth = {48, 16, 6, true};

/* Default tuning gives a long call fewer turns, and a very long one narrower rounds too. */
static const double long_call_ns = 2e6;
static const double very_long_call_ns = 10e6;

/* In a program some calls follow one like them, and some follow other kernels. A variant that is
 * tuned for either alone is poor at the other. */
enum { MIXED = 2 };
static const struct race_rules screen_rules = {2, 1.5e5, 48, MIXED};
static const struct race_rules first_heat_rules = {4, 3e5, 96, MIXED};
static const struct race_rules close_rules = {8, 4e5, 128, MIXED};
static const struct race_rules final_rules = {30, 1e6, 384, MIXED};

/* More than polish or another clock speed can make up. */
static const double clear_loss = 1.25;
/* A changed knob must win by more than a short race's noise. */
static const double real_gain = 0.997;
/* Steps of the clock stay below this spread of turns; sharing the GPU does not. */
static const double busy_spread = 1.5;

struct tuner {
    struct trial trial;
    struct candidates *candidates;
    struct plan pacer; /* an early candidate that runs in every screening */
    double pacer_ns;   /* 0 until there is one */
    double spread;     /* of the last race's winner */
    bool exhaustive;
    struct span span;
    double budget_seconds;
    bool cut_short;
    status fault; /* the last that cost a candidate and may not recur; else STATUS_OK */
    char fault_text[FAILURE_TEXT_SIZE];
};

/* Asked before a step that a race can do without. */
static bool has_time(struct tuner *tuner)
{
    tuner->cut_short |= tuner->budget_seconds > 0 && tuner->pacer_ns > 0 &&
                        span_seconds(tuner->span) > tuner->budget_seconds;
    return !tuner->cut_short;
}

static struct race_rules fit_rules(const struct tuner *tuner, const struct race_rules *rules,
                                   double call_ns)
{
    struct race_rules fitted = *rules;
    if (tuner->exhaustive || call_ns <= long_call_ns)
        return fitted;
    fitted.turns = (int)ceil(rules->turns * long_call_ns / call_ns);
    if (call_ns > very_long_call_ns)
        fitted.most_calls = 1;
    return fitted;
}

static void reject(struct candidate *candidate, const char *reason)
{
    snprintf(candidate->rejection, sizeof candidate->rejection, "%.*s", REJECTION_SIZE - 1, reason);
}

/* Rejects a candidate for the failure just met. NVRTC's refusal of its source would recur, and so
 * would a cluster that has no room. Anything else may pass. */
static void lose(struct tuner *tuner, struct candidate *candidate, status cause)
{
    reject(candidate, failure_text());
    if (cause != STATUS_COMPILE && cause != STATUS_UNSUPPORTED) {
        tuner->fault = cause;
        failure_save(tuner->fault_text);
    }
}

/* A candidate's failure rejects it, unless it took the context down with it. */
static status reject_or_stop(struct tuner *tuner, struct candidate *candidate, status cause)
{
    lose(tuner, candidate, cause);
    if (CU(StreamSynchronize, tuner->trial.stream) == STATUS_OK)
        return STATUS_OK;
    return FAIL(STATUS_DRIVER, "while checking %s: %s", variant_format(&candidate->variant).text,
                failure_text());
}

static status load(struct tuner *tuner, const struct candidate *candidate, struct plan *plan)
{
    return plan_make(tuner->trial.context, &tuner->trial.problem, &candidate->variant,
                     candidate->binary, plan);
}

/* Loads and checks a compiled candidate. It is sound if it has no rejection afterwards. */
static status check(struct tuner *tuner, struct candidate *candidate, struct plan *plan)
{
    if (candidate->binary->degraded) {
        reject(candidate, BINARY_DEGRADED);
        return STATUS_OK;
    }
    struct contender contender = contender_of_plan(plan);
    struct verdict verdict = {0};
    status outcome = load(tuner, candidate, plan);
    if (outcome == STATUS_OK)
        outcome = trial_check(&tuner->trial, &contender, &verdict);
    if (outcome != STATUS_OK)
        return reject_or_stop(tuner, candidate, outcome);
    candidate->wrong = !verdict.passed;
    if (candidate->wrong)
        snprintf(candidate->rejection, sizeof candidate->rejection,
                 "wrong result: %" PRId64 " bad elements, error %.3g", verdict.wrong,
                 verdict.error);
    return STATUS_OK;
}

/* Times sound candidates beside the pacer, and scales their times to its. The clock moves by more
 * than good candidates differ, but not within one short race. plans[0] is for the pacer. */
static status screen(struct tuner *tuner, struct candidate **group, struct plan *plans, int count)
{
    struct contender contenders[1 + SCREEN_GROUP];
    struct timing timings[1 + SCREEN_GROUP];
    int first = tuner->pacer_ns > 0 ? 0 : 1;
    plans[0] = tuner->pacer;
    for (int i = first; i <= count; i++)
        contenders[i] = contender_of_plan(&plans[i]);
    struct race_rules rules =
        fit_rules(tuner, &screen_rules, first == 0 ? tuner->pacer_ns : group[0]->model_ns);
    status outcome = race_run(&tuner->trial, &rules, group[0]->model_ns, &contenders[first],
                              1 + count - first, &timings[first]);
    for (int i = 0; i < count && outcome != STATUS_OK; i++)
        TRY(reject_or_stop(tuner, group[i], outcome));
    if (outcome != STATUS_OK)
        return STATUS_OK;

    double scale = first == 0 ? tuner->pacer_ns / timings[0].mean_ns : 1;
    for (int i = 0; i < count; i++) {
        group[i]->screen_ns = group[i]->measured_ns = scale * timings[1 + i].mean_ns;
        group[i]->round = ROUND_SCREEN;
        if (tuner->pacer_ns == 0 || clear_loss * group[i]->screen_ns < tuner->pacer_ns) {
            tuner->pacer = plans[1 + i];
            tuner->pacer_ns = group[i]->screen_ns;
        }
    }
    return STATUS_OK;
}

static status screen_recipe(struct tuner *tuner, const struct built *built, const int *recipe_of)
{
    struct candidate *group[SCREEN_GROUP];
    struct plan plans[1 + SCREEN_GROUP];
    int count = 0;
    if (built->status == STATUS_MISTAKE)
        return built->status;
    for (int i = 0; i < tuner->candidates->count; i++) {
        struct candidate *candidate = &tuner->candidates->items[i];
        if (recipe_of[i] != built->index || candidate->rejection[0])
            continue;
        candidate->binary = built->binary;
        if (built->status == STATUS_OK)
            TRY(check(tuner, candidate, &plans[1 + count]));
        else
            lose(tuner, candidate, built->status);
        if (!candidate->rejection[0])
            group[count++] = candidate;
        if (count == SCREEN_GROUP) {
            TRY(screen(tuner, group, plans, count));
            count = 0;
        }
    }
    return count > 0 ? screen(tuner, group, plans, count) : STATUS_OK;
}

/* Later rounds first, and within a round the faster. Rejected candidates come last. */
static int by_standing(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    if (a->round != b->round)
        return b->round - a->round;
    return (a->measured_ns > b->measured_ns) - (a->measured_ns < b->measured_ns);
}

static void sort_by_standing(struct candidates *candidates)
{
    qsort(candidates->items, (size_t)candidates->count, sizeof *candidates->items, by_standing);
}

/* Opens the trial on the first call, once the compiles are under way. */
static status compile_and_screen(struct tuner *tuner, struct context *context)
{
    struct candidates *candidates = tuner->candidates;
    struct recipe *recipes = NULL;
    struct build *build = NULL;
    int recipe_count = 0;
    int *recipe_of = malloc((size_t)candidates->count * sizeof *recipe_of);
    status outcome = recipe_of ? candidates_recipes(candidates, &recipes, &recipe_count, recipe_of)
                               : FAIL_MEMORY();
    if (outcome == STATUS_OK)
        outcome = build_start(recipes, recipe_count, &build);
    if (outcome == STATUS_OK && !tuner->trial.stream)
        outcome = trial_open(context, candidates->problem, &tuner->trial);
    /* Each recipe's candidates are screened while the other recipes compile. */
    for (struct built built; outcome == STATUS_OK && has_time(tuner) && build_next(build, &built);)
        outcome = screen_recipe(tuner, &built, recipe_of);
    if (build)
        build_finish(build);
    free(recipes);
    free(recipe_of);
    sort_by_standing(candidates);
    return outcome;
}

/* Races the candidates at these indices, and gives them their times. */
static status race(struct tuner *tuner, const int *racers, int count, enum round round,
                   const struct race_rules *rules)
{
    struct candidate *items = tuner->candidates->items;
    struct contender contenders[MOST_RACERS] = {0};
    struct timing timings[MOST_RACERS];
    struct plan *plans = malloc(MOST_RACERS * sizeof *plans);
    status outcome = plans ? STATUS_OK : FAIL_MEMORY();
    for (int i = 0; i < count && outcome == STATUS_OK; i++) {
        outcome = load(tuner, &items[racers[i]], &plans[i]);
        contenders[i] = contender_of_plan(&plans[i]);
    }
    double call_ns = items[racers[0]].measured_ns;
    struct race_rules fitted = fit_rules(tuner, rules, call_ns);
    if (outcome == STATUS_OK)
        outcome = race_run(&tuner->trial, &fitted, call_ns, contenders, count, timings);
    free(plans);
    TRY(outcome);

    int winner = 0;
    for (int i = 0; i < count; i++) {
        items[racers[i]].measured_ns = timings[i].mean_ns;
        items[racers[i]].round = (int)round;
        if (timings[i].mean_ns < timings[winner].mean_ns)
            winner = i;
    }
    tuner->spread = timings[winner].spread;
    return STATUS_OK;
}

/* The indices of at most `most` of the sorted candidates, leaving out clear losers. Variants of one
 * cubin rise and fall together with the clock, so they may not crowd out the other cubins. */
static int pick_leaders(const struct candidates *candidates, int most, int *leaders)
{
    const struct candidate *items = candidates->items;
    int most_alike = (int)max64(2, most / 8);
    int count = 1;
    leaders[0] = 0;
    for (int i = 1; count < most && i < candidates->count && items[i].round == items[0].round &&
                    items[i].measured_ns <= clear_loss * items[0].measured_ns;
         i++) {
        int alike = 0;
        for (int j = 0; j < count; j++)
            alike += items[leaders[j]].binary == items[i].binary;
        if (alike < most_alike)
            leaders[count++] = i;
    }
    return count;
}

static status heat(struct tuner *tuner, int most, enum round round, const struct race_rules *rules)
{
    if (!has_time(tuner))
        return STATUS_OK;
    int racers[MOST_RACERS];
    int count = pick_leaders(tuner->candidates, most, racers);
    TRY(race(tuner, racers, count, round, rules));
    sort_by_standing(tuner->candidates);
    return STATUS_OK;
}

/* Adds to `racers` the sound variants that differ from the leader in this knob alone. */
static status add_changes(struct tuner *tuner, int leader, int knob_index, int *racers, int *count)
{
    struct candidates *candidates = tuner->candidates;
    struct candidate original = candidates->items[leader];
    const struct family *family = original.variant.family;
    if (knob_index >= family->knob_count)
        return STATUS_OK;
    const struct knob *knob = &family->knobs[knob_index];
    for (int i = 0; i < knob->polish_count; i++) {
        struct variant changed = original.variant;
        changed.knobs[knob_index] = knob->polish[i];
        bool known = false;
        for (int other = 0; other < candidates->count && !known; other++)
            known = variant_equal(&candidates->items[other].variant, &changed);
        if (known || !candidates_offer(candidates, &changed))
            continue;

        struct candidate *candidate = &candidates->items[candidates->count - 1];
        struct plan plan;
        candidate->binary = original.binary;
        TRY(check(tuner, candidate, &plan));
        if (!candidate->rejection[0])
            racers[(*count)++] = candidates->count - 1;
    }
    return STATUS_OK;
}

/* Races every leader against its own changes of one knob. The best of each group leads on. */
static status polish(struct tuner *tuner, int knob_index, int *leaders, int leader_count)
{
    int racers[MOST_RACERS];
    int group_ends[MOST_RACERS];
    int count = 0;
    for (int i = 0; i < leader_count; i++) {
        racers[count++] = leaders[i];
        TRY(add_changes(tuner, leaders[i], knob_index, racers, &count));
        group_ends[i] = count;
    }
    if (count == leader_count)
        return STATUS_OK;
    TRY(race(tuner, racers, count, ROUND_POLISH, &close_rules));

    const struct candidate *items = tuner->candidates->items;
    for (int i = 0, at = 0; i < leader_count; i++) {
        double to_beat = real_gain * items[leaders[i]].measured_ns;
        for (; at < group_ends[i]; at++) {
            if (items[racers[at]].measured_ns < to_beat) {
                to_beat = items[racers[at]].measured_ns;
                leaders[i] = racers[at];
            }
        }
    }
    return STATUS_OK;
}

/* Asking a capturing stream would break its capture; and it runs nothing. */
static bool is_busy(CUstream stream)
{
    CUstreamCaptureStatus capturing = CU_STREAM_CAPTURE_STATUS_NONE;
    return cu.StreamIsCapturing(stream, &capturing) == CUDA_SUCCESS &&
           capturing == CU_STREAM_CAPTURE_STATUS_NONE &&
           cu.StreamQuery(stream) == CUDA_ERROR_NOT_READY;
}

static const struct breadth *choose_breadth(const struct tuner *tuner)
{
    if (tuner->exhaustive)
        return &exhaustive_breadth;
    return tuner->candidates->items[0].measured_ns > very_long_call_ns ? &narrow_breadth
                                                                       : &default_breadth;
}

static status run_rounds(struct tuner *tuner, CUstream caller, struct tuning *tuning)
{
    const struct breadth *breadth = choose_breadth(tuner);
    tuning->provisional |= is_busy(caller);
    TRY(heat(tuner, breadth->first_heat, ROUND_HEAT, &first_heat_rules));
    TRY(heat(tuner, breadth->second_heat, ROUND_SEMIFINAL, &close_rules));

    int leaders[MOST_RACERS];
    int count = pick_leaders(tuner->candidates, breadth->leaders, leaders);
    for (int knob = 0; breadth->polishes && knob < VARIANT_KNOBS && has_time(tuner); knob++)
        TRY(polish(tuner, knob, leaders, count));
    if (has_time(tuner))
        TRY(race(tuner, leaders, count, ROUND_FINAL, &final_rules));
    sort_by_standing(tuner->candidates);
    tuning->provisional |= tuner->cut_short || tuner->spread > busy_spread ||
                           tuner->fault != STATUS_OK || tuner->candidates->out_of_memory ||
                           tuner->trial.lacked_room || trial_lacks_sms(&tuner->trial);
    return STATUS_OK;
}

static status find_survivors(struct tuner *tuner, struct context *context, struct tuning *tuning)
{
    struct candidates *candidates = tuner->candidates;
    if (!tuner->exhaustive)
        candidates_shortlist(candidates);
    TRY(compile_and_screen(tuner, context));
    /* Without a compiler the cache may hold something better than the plain family, and without
     * room for a workspace the spare plan is better. */
    bool has_better = tuner->fault == STATUS_NO_COMPILER ||
                      (tuner->fault == STATUS_NO_MEMORY && tuner->trial.lacked_room);
    if (candidates->items[0].round == ROUND_NONE && !tuner->exhaustive && !has_better) {
        tuning->provisional = true;
        operation_plain_family(candidates->problem->operation)->enumerate(candidates);
        TRY(compile_and_screen(tuner, context));
    }
    if (candidates->items[0].round != ROUND_NONE)
        return STATUS_OK;
    if (tuner->fault != STATUS_OK)
        return FAIL(tuner->fault, "%s", tuner->fault_text);
    tuning->hopeless = true;
    for (int i = 0; i < candidates->count; i++)
        tuning->hopeless &= candidates->items[i].wrong;
    return FAIL(STATUS_UNSUPPORTED, "every kernel for %s was rejected; the first: %s",
                problem_format(candidates->problem).text, candidates->items[0].rejection);
}

static void report(const struct tuner *tuner, const struct tuning *tuning, const char *problem,
                   double seconds)
{
    const struct candidate *winner = &tuning->candidates.items[0];
    counter_add(COUNTER_TUNED);
    log_event(EVENT_TUNE, "tuned %s in %.2f s: %s takes %.1f us%s", problem, seconds,
              variant_format(&winner->variant).text, winner->measured_ns / 1e3,
              tuner->cut_short      ? " (provisional: the time budget ran out)"
              : tuning->provisional ? " (provisional)"
                                    : "");
}

status tuner_run(struct context *context, const struct problem *problem,
                 const struct tuning_rules *rules, struct tuning *tuning)
{
    *tuning = (struct tuning){.exhaustive = rules->exhaustive};
    TRY(candidates_rank(problem, &context->target, &tuning->candidates));
    const struct problem_text name = problem_format(problem);
    struct tuner tuner = {
        .candidates = &tuning->candidates,
        .exhaustive = rules->exhaustive,
        .span = span_begin("tune", name.text),
        .budget_seconds = rules->seconds,
    };
    status outcome = find_survivors(&tuner, context, tuning);
    if (outcome == STATUS_OK)
        outcome = run_rounds(&tuner, rules->caller, tuning);
    tuning->hopeless |= outcome == STATUS_MISTAKE;
    if (outcome != STATUS_OK && tuner.trial.stream)
        tuning->hopeless |= cu.StreamSynchronize(tuner.trial.stream) != CUDA_SUCCESS;
    if (tuner.trial.stream)
        trial_close(&tuner.trial);
    double seconds = span_end(tuner.span);
    if (outcome == STATUS_OK)
        report(&tuner, tuning, name.text, seconds);
    return outcome;
}
