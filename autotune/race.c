#include "autotune/race.h"

#include <math.h>
#include <stdlib.h>

#include "jit/numbers.h"

const struct race_rules race_full = {.turns = 30, .turn_ns = 1e6, .most_calls = 2048};

static const double longest_pass_ns = 2e7; /* through every set */

struct lane {
    const struct contender *contender;
    struct trial *trial; /* of its operands */
    CUgraphExec graph;   /* none if the contender is uncapturable */
    int calls;
};

struct track {
    struct trial *trial;
    const struct race_rules *rules;
    int count, turns;
    struct lane *lanes;
    CUevent *events; /* one before the first turn, and one after each */
    float *turn_ms;  /* by lane, then by turn */
};

/* Enough calls to fill a turn, and for the lanes between them to pass through every set. */
static int count_calls(const struct track *track, const struct trial *trial, double call_ns)
{
    const struct race_rules *rules = track->rules;
    int64_t sets = trial->set_count;
    int64_t calls = (int64_t)fmin(ceil(rules->turn_ns / call_ns), rules->most_calls);
    if (trial->may_be_slow && (double)sets * call_ns > longest_pass_ns)
        return (int)calls;
    calls = max64(calls, ceil_div(sets, track->count));
    /* In whole passes, a graph never starts on the set that another just left in the L2. */
    if (calls >= sets)
        return (int)min64(round_up(calls, sets), rules->most_calls);
    return (int)min64(calls, rules->most_calls);
}

status race_end_capture(CUstream stream, status outcome, CUgraphExec *instance)
{
    CUgraph graph = NULL;
    CUresult ended = cu.StreamEndCapture(stream, &graph);
    if (outcome == STATUS_OK)
        outcome = driver_check(ended, "cuStreamEndCapture");
    if (outcome == STATUS_OK)
        outcome = CU(GraphInstantiateWithFlags, instance, graph, 0);
    if (graph)
        cu.GraphDestroy(graph);
    return outcome;
}

static status queue_calls(const struct track *track, const struct lane *lane)
{
    struct trial *trial = lane->trial;
    /* Every lane is queued on the race's stream. */
    struct trial on_track = *trial;
    on_track.stream = track->trial->stream;
    int between_gaps = track->rules->calls_between_gaps;
    for (int call = 0; call < lane->calls; call++) {
        TRY(trial_launch(&on_track, lane->contender, trial->first_timed + trial->next_set));
        trial->next_set = (trial->next_set + 1) % trial->set_count;
        if (between_gaps && (call + 1) % between_gaps == 0)
            TRY(trial_idle(&on_track));
    }
    return STATUS_OK;
}

static status capture_lane(const struct track *track, struct lane *lane)
{
    CUstream stream = track->trial->stream;
    TRY(CU(StreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    TRY(race_end_capture(stream, queue_calls(track, lane), &lane->graph));
    return CU(GraphUpload, lane->graph, stream);
}

static status take_turn(const struct track *track, int index)
{
    const struct lane *lane = &track->lanes[index];
    return lane->graph ? CU(GraphLaunch, lane->graph, track->trial->stream)
                       : queue_calls(track, lane);
}

static int lane_at(const struct track *track, int slot)
{
    return (slot + slot / track->count) % track->count;
}

static status run_turns(struct track *track)
{
    CUstream stream = track->trial->stream;
    int slots = track->turns * track->count;
    for (int i = 0; i <= slots; i++)
        TRY(CU(EventCreate, &track->events[i], CU_EVENT_DEFAULT));

    /* An untimed turn lets the host get ahead of the GPU. */
    TRY(take_turn(track, track->count - 1));
    TRY(CU(EventRecord, track->events[0], stream));
    for (int slot = 0; slot < slots; slot++) {
        TRY(take_turn(track, lane_at(track, slot)));
        TRY(CU(EventRecord, track->events[slot + 1], stream));
    }
    TRY(CU(StreamSynchronize, stream));

    for (int slot = 0; slot < slots; slot++) {
        float *ms = &track->turn_ms[lane_at(track, slot) * track->turns + slot / track->count];
        TRY(CU(EventElapsedTime, ms, track->events[slot], track->events[slot + 1]));
    }
    return STATUS_OK;
}

static int ascending(const void *left, const void *right)
{
    float a = *(const float *)left;
    float b = *(const float *)right;
    return (a > b) - (a < b);
}

static struct timing summarise(float *turn_ms, int turns, int calls)
{
    qsort(turn_ms, (size_t)turns, sizeof *turn_ms, ascending);
    double total_ms = 0;
    for (int turn = 0; turn < turns; turn++)
        total_ms += turn_ms[turn];
    return (struct timing){
        .mean_ns = total_ms * 1e6 / turns / calls,
        .spread = turn_ms[turns * 3 / 4] / turn_ms[0],
        .fastest_ns = turn_ms[0] * 1e6 / calls,
    };
}

static status run_track(struct track *track, const struct contender *contenders,
                        struct timing *timings)
{
    if (!track->lanes || !track->events || !track->turn_ms)
        return FAIL_MEMORY();
    for (int i = 0; i < track->count; i++) {
        struct lane *lane = &track->lanes[i];
        lane->contender = &contenders[i];
        lane->trial = contenders[i].stand_in ? contenders[i].stand_in : track->trial;
        lane->calls = count_calls(track, lane->trial, fmax(timings[i].mean_ns, 1));
        if (!contenders[i].uncapturable)
            TRY(capture_lane(track, lane));
    }
    TRY(run_turns(track));
    for (int i = 0; i < track->count; i++)
        timings[i] = summarise(&track->turn_ms[(size_t)i * (size_t)track->turns], track->turns,
                               track->lanes[i].calls);
    return STATUS_OK;
}

/* `timings` comes in with each contender's guessed time. */
static status run(struct trial *trial, const struct race_rules *rules,
                  const struct contender *contenders, int count, struct timing *timings)
{
    size_t slots = (size_t)rules->turns * (size_t)count;
    struct track track = {
        .trial = trial,
        .rules = rules,
        .count = count,
        .turns = rules->turns,
        .lanes = calloc((size_t)count, sizeof(struct lane)),
        .events = calloc(slots + 1, sizeof(CUevent)),
        .turn_ms = calloc(slots, sizeof(float)),
    };
    status outcome = run_track(&track, contenders, timings);
    for (size_t i = 0; track.events && i <= slots && track.events[i]; i++)
        cu.EventDestroy(track.events[i]);
    for (int i = 0; track.lanes && i < count; i++)
        if (track.lanes[i].graph)
            cu.GraphExecDestroy(track.lanes[i].graph);
    free(track.lanes);
    free(track.events);
    free(track.turn_ms);
    return outcome;
}

status race_run(struct trial *trial, const struct race_rules *rules, double call_ns,
                const struct contender *contenders, int count, struct timing *timings)
{
    /* One call's time is mostly the graph's launch if it is short, so a few more follow. */
    static const struct race_rules soundings[] = {
        {.turns = 1, .turn_ns = 1, .most_calls = 1},
        {.turns = 1, .turn_ns = 2e5, .most_calls = 32},
    };
    for (int i = 0; i < count; i++) {
        trial_make_room(trial, &contenders[i]);
        timings[i] = (struct timing){.mean_ns = call_ns};
    }
    for (int i = 0; call_ns == 0 && i < COUNT_OF(soundings); i++)
        TRY(run(trial, &soundings[i], contenders, count, timings));
    return run(trial, rules, contenders, count, timings);
}

static status launch_plan(const void *self, const void *operands, CUstream stream)
{
    return plan_launch(self, operands, stream);
}

struct contender contender_of_plan(const struct plan *plan)
{
    return (struct contender){launch_plan, plan, plan};
}
