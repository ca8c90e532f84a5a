#include "autotune/tuner.h"

#include <stdlib.h>

#include "autotune/screening.h"
#include "jit/counters.h"
#include "jit/log.h"
#include "jit/numbers.h"

/* How wide each round is. */
struct breadth {
    int first_heat, second_heat, leaders;
    bool polishes;
};
static const struct breadth default_breadth = {20, 8, 3, true};
static const struct breadth narrow_breadth = {6, 3, 2, false};
static const struct breadth exhaustive_breadth = {48, 16, 6, true};

static const struct race_rules first_heat_rules = {4, 3e5, 96, MIXED};
static const struct race_rules close_rules = {8, 4e5, 128, MIXED};
static const struct race_rules final_rules = {30, 1e6, 384, MIXED};

/* A changed knob must win by more than a short race's noise. */
static const double real_gain = 0.997;
/* Steps of the clock stay below this spread of turns; sharing the GPU does not. */
static const double busy_spread = 1.5;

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
        outcome = tuner_load(tuner, &items[racers[i]], &plans[i]);
        contenders[i] = contender_of_plan(&plans[i]);
    }
    for (int i = 0; i < count && outcome == STATUS_OK; i++)
        watch_suspect(tuner->watch, &items[racers[i]].variant);
    double call_ns = items[racers[0]].measured_ns;
    struct race_rules fitted = tuner_fit_rules(tuner, rules, call_ns);
    if (outcome == STATUS_OK)
        outcome = tuner_race(tuner, &fitted, call_ns, contenders, count, timings);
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
                    items[i].measured_ns <= CLEAR_LOSS * items[0].measured_ns;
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
    if (!tuner_has_time(tuner))
        return STATUS_OK;
    int racers[MOST_RACERS];
    int count = pick_leaders(tuner->candidates, most, racers);
    TRY(race(tuner, racers, count, round, rules));
    tuner_sort(tuner);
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
        if (candidates_have(candidates, &changed) || !candidates_offer(candidates, &changed))
            continue;

        struct candidate *candidate = &candidates->items[candidates->count - 1];
        struct plan plan;
        candidate->binary = original.binary;
        TRY(tuner_check(tuner, candidate, &plan));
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
    return tuner->candidates->items[0].measured_ns > VERY_LONG_CALL_NS ? &narrow_breadth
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
    for (int knob = 0; breadth->polishes && knob < VARIANT_KNOBS && tuner_has_time(tuner); knob++)
        TRY(polish(tuner, knob, leaders, count));
    if (tuner_has_time(tuner))
        TRY(race(tuner, leaders, count, ROUND_FINAL, &final_rules));
    tuner_sort(tuner);
    tuning->provisional |= tuner->cut_short || tuner->spread > busy_spread ||
                           tuner->fault != STATUS_OK || tuner->candidates->out_of_memory ||
                           tuner->trial.lacked_room || trial_lacks_sms(&tuner->trial);
    return STATUS_OK;
}

/* Screens batch after batch, each chosen by what came of the others. */
static status screen_searched(struct tuner *tuner, struct context *context, int budget)
{
    struct candidates *tried = tuner->candidates;
    struct search search = search_begin(tried, budget);
    if (tuner->watch)
        tuner->watch->planned = (int)min64(budget, search.untried.count);
    status outcome = STATUS_OK;
    for (int first = 0; outcome == STATUS_OK; first = tried->count) {
        outcome = search_extend(&search, tried);
        if (outcome != STATUS_OK || tried->count == first || !tuner_has_time(tuner))
            break;
        outcome = tuner_screen(tuner, context, first);
    }
    candidates_free(&search.untried);
    if (outcome == STATUS_OK && tried->count == 0)
        return FAIL(STATUS_UNSUPPORTED, "no variant is legal for %s",
                    problem_format(tried->problem).text);
    return outcome;
}

static status screen_shortlist(struct tuner *tuner, struct context *context, struct tuning *tuning)
{
    struct candidates *candidates = tuner->candidates;
    if (!tuner->exhaustive)
        candidates_shortlist(candidates);
    TRY(tuner_screen(tuner, context, 0));
    /* Without a compiler the cache may hold something better than the plain family, and without
     * room for a workspace the spare plan is better. */
    bool has_better = tuner->fault == STATUS_NO_COMPILER ||
                      (tuner->fault == STATUS_NO_MEMORY && tuner->trial.lacked_room);
    if (candidates->items[0].round == ROUND_NONE && !tuner->exhaustive && !has_better) {
        tuning->provisional = true;
        operation_plain_family(candidates->problem->operation)->enumerate(candidates);
        TRY(tuner_screen(tuner, context, 0));
    }
    return STATUS_OK;
}

static status find_survivors(struct tuner *tuner, struct context *context,
                             const struct tuning_rules *rules, struct tuning *tuning)
{
    const struct candidates *candidates = tuner->candidates;
    const struct custom *custom = candidates->problem->operation->custom;
    if (custom)
        TRY(screen_searched(tuner, context,
                            rules->budget       ? rules->budget
                            : tuner->exhaustive ? LARGEST_BUDGET
                                                : custom->budget));
    else
        TRY(screen_shortlist(tuner, context, tuning));
    if (candidates->items[0].round != ROUND_NONE)
        return STATUS_OK;
    if (tuner->fault != STATUS_OK)
        return FAIL(tuner->fault, "%s", tuner->fault_text);
    if (custom && tuner->refusals == candidates->count)
        return FAIL(STATUS_MISTAKE, "%s", tuner->refusal_text);
    tuning->hopeless = true;
    for (int i = 0; i < candidates->count; i++)
        tuning->hopeless &= custom || candidates->items[i].wrong;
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
        .watch = rules->watch,
    };
    status outcome = find_survivors(&tuner, context, rules, tuning);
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
