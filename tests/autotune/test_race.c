/* How contenders take turns, and the operands that they run on. */
#include "autotune/race.h"
#include "tests/support/toy.h"

enum { CONTENDERS = 3, TURNS = 6, MOST_RUNS = 1 << 14 };

static const struct race_rules no_gaps = {.turns = TURNS, .turn_ns = 1e6, .most_calls = 256};

static struct sighting {
    int code;
    CUdeviceptr output;
    CUgraphExec graph;
    long launches, waits; /* the driver's counts at the time */
} sightings[MOST_RUNS];
static int sighting_count;
static int set_count;

static double take_note(const struct fake_run *run)
{
    const struct toy_arguments *arguments = run->arguments;
    if (sighting_count < MOST_RUNS)
        sightings[sighting_count++] = (struct sighting){
            arguments->code,
            arguments->output,
            run->graph,
            fake_calls("GraphLaunch"),
            fake_calls("StreamSynchronize"),
        };
    return 1;
}

/* The last contender may be special, as a peer's are. */
static void race_with(const struct race_rules *rules, double call_ns, struct trial *stand_in,
                      bool uncapturable, struct timing timings[CONTENDERS])
{
    struct problem problem = toy_problem(1000);
    struct plan plans[CONTENDERS];
    struct contender contenders[CONTENDERS];
    for (int code = 0; code < CONTENDERS; code++) {
        struct variant variant = toy_variant(code);
        assert_ok(plan_force(device_context(), &problem, &variant, &plans[code]));
        contenders[code] = contender_of_plan(&plans[code]);
    }
    contenders[CONTENDERS - 1].stand_in = stand_in;
    contenders[CONTENDERS - 1].uncapturable = uncapturable;
    struct trial trial;
    assert_ok(trial_open(device_context(), &problem, &trial));
    set_count = trial.set_count;
    sighting_count = 0;
    toy.observe = take_note;
    assert_ok(race_run(&trial, rules, call_ns, contenders, CONTENDERS, timings));
    trial_close(&trial);
}

static void race_by(const struct race_rules *rules, double call_ns,
                    struct timing timings[CONTENDERS])
{
    race_with(rules, call_ns, NULL, false, timings);
    device_assert_tidy();
}

static void race(double call_ns, struct timing timings[CONTENDERS])
{
    race_by(&no_gaps, call_ns, timings);
}

/* Who ran in each of the race's timed turns, which are its last. */
static void read_turns(int order[TURNS][CONTENDERS])
{
    long first = fake_calls("GraphLaunch") - (long)TURNS * CONTENDERS + 1;
    for (int i = 0; i < sighting_count; i++) {
        long slot = sightings[i].launches - first;
        if (slot >= 0)
            order[slot / CONTENDERS][slot % CONTENDERS] = sightings[i].code;
    }
}

TEST(each_contender_gets_the_time_of_one_call_however_bad_the_guess)
{
    static const double guesses[] = {0, 1, 100e3, 1e9};
    toy.codes[0].ns = 2e3;
    toy.codes[2].ns = 7e6;
    for (int i = 0; i < COUNT_OF(guesses); i++) {
        struct timing timings[CONTENDERS];
        race(guesses[i], timings);
        for (int code = 0; code < CONTENDERS; code++) {
            assert_near(timings[code].mean_ns, toy.codes[code].ns, 1e-4);
            assert_near(timings[code].spread, 1.0, 1e-4);
        }
    }
}

TEST(each_contender_runs_in_each_position_equally_often)
{
    struct timing timings[CONTENDERS];
    int order[TURNS][CONTENDERS] = {{0}};
    race(100e3, timings);
    read_turns(order);
    for (int position = 0; position < CONTENDERS; position++) {
        int counts[CONTENDERS] = {0};
        for (int turn = 0; turn < TURNS; turn++)
            counts[order[turn][position]]++;
        for (int code = 0; code < CONTENDERS; code++)
            assert_int_equal(counts[code], TURNS / CONTENDERS);
    }
}

TEST(turns_are_graphs_queued_with_no_wait_between_them)
{
    struct timing timings[CONTENDERS];
    race(100e3, timings);
    assert_true(sighting_count >= TURNS * CONTENDERS);
    for (int i = 0; i < sighting_count; i++) {
        assert_non_null(sightings[i].graph);
        assert_int_equal(sightings[i].waits, sightings[0].waits);
    }
}

TEST(operands_pass_through_four_times_the_l2_before_they_return)
{
    struct timing timings[CONTENDERS];
    race(20e3, timings);
    assert_true(set_count * toy.set_bytes >= 4 * (size_t)fake_gpu(0)->l2_bytes);
    for (int i = 0; i < sighting_count; i++)
        for (int back = 1; back < set_count && back <= i; back++)
            assert_int_not_equal(sightings[i].output, sightings[i - back].output);
}

TEST(short_memory_means_fewer_operand_sets)
{
    struct timing timings[CONTENDERS];
    fake_gpu(0)->memory_bytes = toy.set_bytes * 3 / 2;
    race(100e3, timings);
    assert_int_equal(set_count, 1);
    assert_near(timings[0].mean_ns, toy.codes[0].ns, 1e-4);
}

TEST(gaps_come_only_on_request_and_count_in_the_calls_time)
{
    static const struct race_rules with_gaps = {TURNS, 1e6, .most_calls = 12,
                                                .calls_between_gaps = 3};
    struct timing timings[CONTENDERS];
    toy.gap_ns = 30e3;
    race(1e3, timings);
    assert_int_equal(toy.gaps, 0);
    race_by(&with_gaps, 1e3, timings);
    assert_int_equal(3 * toy.gaps, sighting_count);
    for (int code = 0; code < CONTENDERS; code++)
        assert_near(timings[code].mean_ns, toy.codes[code].ns + toy.gap_ns / 3, 1e-4);
}

TEST(a_stand_in_rotates_through_operands_of_its_own)
{
    struct timing timings[CONTENDERS];
    struct problem problem = toy_problem(1000);
    struct trial stand_in;
    toy.set_bytes *= 2;
    assert_ok(trial_open(device_context(), &problem, &stand_in));
    toy.set_bytes /= 2;
    race_with(&no_gaps, 20e3, &stand_in, false, timings);
    assert_in_range(stand_in.set_count, 2, set_count - 1);
    int calls = 0;
    for (int i = 0; i < sighting_count; i++) {
        const struct toy_operands *next = trial_operands(&stand_in, calls % stand_in.set_count);
        bool stands_in = sightings[i].code == CONTENDERS - 1;
        assert_int_equal(sightings[i].output == next->output, stands_in);
        calls += stands_in;
    }
    assert_true(calls > TURNS * stand_in.set_count);
    assert_near(timings[CONTENDERS - 1].mean_ns, toy.codes[CONTENDERS - 1].ns, 1e-4);
    trial_close(&stand_in);
    device_assert_tidy();
}

TEST(an_uncapturable_contender_takes_its_turns_with_no_graph_and_no_wait)
{
    struct timing timings[CONTENDERS];
    race_with(&no_gaps, 100e3, NULL, true, timings);
    device_assert_tidy();
    for (int i = 0; i < sighting_count; i++) {
        assert_int_equal(sightings[i].graph == NULL, sightings[i].code == CONTENDERS - 1);
        assert_int_equal(sightings[i].waits, sightings[0].waits);
    }
    for (int code = 0; code < CONTENDERS; code++)
        assert_near(timings[code].mean_ns, toy.codes[code].ns, 1e-4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        toy_test(each_contender_gets_the_time_of_one_call_however_bad_the_guess),
        toy_test(each_contender_runs_in_each_position_equally_often),
        toy_test(turns_are_graphs_queued_with_no_wait_between_them),
        toy_test(operands_pass_through_four_times_the_l2_before_they_return),
        toy_test(short_memory_means_fewer_operand_sets),
        toy_test(gaps_come_only_on_request_and_count_in_the_calls_time),
        toy_test(a_stand_in_rotates_through_operands_of_its_own),
        toy_test(an_uncapturable_contender_takes_its_turns_with_no_graph_and_no_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
