/* Which variant wins a tuning, and which may not. */
#include "autotune/tuner.h"
#include "tests/support/toy.h"

static struct problem problem;
static struct tuning tuning;

static status try_tuning(bool exhaustive, CUstream caller)
{
    candidates_free(&tuning.candidates);
    problem = toy_problem(1000);
    return tuner_run(device_context(), &problem, &(struct tuning_rules){exhaustive, caller},
                     &tuning);
}

/* The winner's code. */
static int tune(bool exhaustive)
{
    assert_ok(try_tuning(exhaustive, NULL));
    device_assert_tidy();
    return toy_code_of(&tuning.candidates.items[0].variant);
}

static const struct candidate *candidate_of(int code, int order)
{
    for (int i = 0; i < tuning.candidates.count; i++) {
        const struct candidate *candidate = &tuning.candidates.items[i];
        if (toy_code_of(&candidate->variant) == code &&
            candidate->variant.knobs[TOY_ORDER] == order)
            return candidate;
    }
    assert_that(false, "code %d with order %d was no candidate", code, order);
}

TEST(the_fastest_wins_wherever_the_model_ranks_it)
{
    for (int code = 0; code < toy.code_count; code++) {
        toy.codes[code].ns = 90e3 - 1e3 * code;
        assert_int_equal(tune(false), code);
    }
}

TEST(each_candidate_is_given_its_own_time)
{
    tune(false);
    for (int code = 0; code < toy.code_count; code++)
        assert_near(candidate_of(code, 0)->measured_ns, toy.codes[code].ns, 1e-4);
    assert_false(tuning.provisional);
}

/* Whichever code compiles first also paces the next screening. In the final, the loser would have a
 * fifth of the winner's runs. */
TEST(a_clear_loser_leaves_after_its_screening)
{
    const double winner_ns = toy.codes[0].ns;
    for (int loser = 0; loser < 2; loser++) {
        int winner = 1 - loser;
        toy.codes[winner].ns = winner_ns;
        toy.codes[loser].ns = 5 * winner_ns;
        toy.codes[winner].runs = toy.codes[loser].runs = 0;
        tune(false);
        assert_int_equal(candidate_of(loser, 0)->round, ROUND_SCREEN);
        assert_int_equal(candidate_of(winner, 0)->round, ROUND_FINAL);
        assert_true(7 * toy.codes[loser].runs < toy.codes[winner].runs);
    }
}

TEST(a_fast_candidate_that_writes_half_its_output_is_rejected)
{
    for (int code = 0; code < toy.code_count; code++) {
        struct toy_code sound = toy.codes[code];
        toy.codes[code] = (struct toy_code){.ns = 1e3, .writes_half = true};
        assert_int_not_equal(tune(false), code);
        assert_contains(candidate_of(code, 0)->rejection, "wrong result");
        toy.codes[code] = sound;
    }
}

TEST(a_degraded_binary_is_rejected_without_running)
{
    toy.codes[0].flaw = TOY_DEGRADED;
    assert_int_equal(tune(false), 1);
    assert_contains(candidate_of(0, 0)->rejection, "ptxas");
    assert_int_equal(toy.codes[0].runs, 0);
}

TEST(a_candidate_that_does_not_compile_is_rejected_with_the_reason)
{
    toy.codes[0].flaw = TOY_BROKEN;
    assert_int_equal(tune(false), 1);
    assert_contains(candidate_of(0, 0)->rejection, "toy.cu");
}

TEST(the_last_family_steps_in_when_the_whole_shortlist_is_rejected)
{
    toy.code_count = TOY_CODES;
    for (int code = 0; code < TOY_CODES; code++)
        toy.codes[code].writes_half = true;
    assert_int_equal(tune(false), TOY_FALLBACK);
    assert_true(tuning.provisional);
}

TEST(tuning_fails_with_a_reason_when_every_kernel_is_wrong)
{
    toy.code_count = 1;
    toy.codes[0].writes_half = toy.fallback.writes_half = true;
    assert_refused(try_tuning(false, NULL), STATUS_UNSUPPORTED, "wrong result");
}

TEST(only_an_exhaustive_search_finds_a_winner_that_the_model_ranks_low)
{
    const int last = TOY_CODES / 2 - 1;
    toy.code_count = last + 1;
    toy.codes[last].ns = 50e3;
    assert_int_equal(tune(false), 0);
    assert_int_equal(toy.codes[last].runs, 0);
    assert_int_equal(tune(true), last);
    for (int code = 0; code <= last; code++)
        assert_true(candidate_of(code, 0)->measured_ns > 0);
}

TEST(polishing_changes_a_knob_only_for_a_real_gain)
{
    toy.order_factors[2] = 0.9999;
    tune(false);
    assert_int_equal(tuning.candidates.items[0].variant.knobs[TOY_ORDER], 0);
    toy.order_factors[2] = 0.95;
    tune(false);
    assert_int_equal(tuning.candidates.items[0].variant.knobs[TOY_ORDER], 2);
}

static double spoil_last_order(const struct fake_run *run)
{
    const struct toy_arguments *arguments = run->arguments;
    if (arguments->order == TOY_ORDERS - 1)
        memset(fake_memory(arguments->output, 1), 0, 1);
    return 1;
}

TEST(a_polished_variant_is_checked_too)
{
    toy.order_factors[TOY_ORDERS - 1] = 0.5;
    toy.observe = spoil_last_order;
    tune(false);
    assert_int_equal(tuning.candidates.items[0].variant.knobs[TOY_ORDER], 0);
    assert_contains(candidate_of(0, TOY_ORDERS - 1)->rejection, "wrong result");
}

static long runs_so_far;

/* As under a power limit: 30% slower for about 20 ms, then fast again for as long. */
static double step_the_clock(const struct fake_run *run)
{
    (void)run;
    return runs_so_far++ / 200 % 2 ? 1.3 : 1;
}

TEST(a_stepping_clock_does_not_change_the_winner)
{
    toy.observe = step_the_clock;
    toy.codes[2].ns = 0.96 * toy.codes[0].ns;
    for (long phase = 0; phase < 400; phase += 25) {
        runs_so_far = phase;
        assert_int_equal(tune(false), 2);
        assert_false(tuning.provisional);
    }
}

/* Each screening follows a check, which is the only run outside a graph. */
static double change_the_clock_at_each_check(const struct fake_run *run)
{
    static const double factors[] = {1, 1.7, 0.6, 2.5, 1.3};
    runs_so_far += run->graph == NULL;
    return factors[runs_so_far % COUNT_OF(factors)];
}

/* In proportion, since the times are those at the first screening's clock. */
static void assert_screened_true_to_script(void)
{
    double scale = candidate_of(0, 0)->screen_ns / toy.codes[0].ns;
    for (int i = 0; i < tuning.candidates.count; i++) {
        const struct candidate *candidate = &tuning.candidates.items[i];
        int code = toy_code_of(&candidate->variant);
        int order = candidate->variant.knobs[TOY_ORDER];
        double ns = (code == TOY_FALLBACK ? toy.fallback : toy.codes[code]).ns;
        if (order <= toy.repeats)
            assert_near(candidate->screen_ns, scale * ns * toy.order_factors[order], 1e-4);
    }
}

TEST(a_clock_that_changes_between_screenings_does_not_change_the_ranking)
{
    toy.observe = change_the_clock_at_each_check;
    /* The model's favourite is so slow that it does not stay the pacer. */
    toy.codes[0].ns = 200e3;
    toy.codes[3].ns = 101e3;
    for (long phase = 0; phase < 5; phase++) {
        runs_so_far = phase;
        assert_int_equal(tune(false), 3);
        assert_screened_true_to_script();
        assert_int_equal(candidate_of(0, 0)->round, ROUND_SCREEN);
    }
}

TEST(a_recipe_with_more_candidates_than_one_screening_takes_has_them_all_timed)
{
    toy.observe = change_the_clock_at_each_check;
    toy.code_count = 2;
    toy.order_factors[1] = 1.1;
    toy.order_factors[2] = 0.9;
    for (toy.repeats = 4; toy.repeats <= 12; toy.repeats++) {
        assert_int_equal(tune(true), 0);
        assert_int_equal(tuning.candidates.items[0].variant.knobs[TOY_ORDER], 2);
        assert_screened_true_to_script();
    }
}

/* Another program takes the GPU for 2 ms in every 4 or so. */
static double share_the_gpu(const struct fake_run *run)
{
    (void)run;
    return runs_so_far++ % 23 == 0 ? 21 : 1;
}

TEST(a_race_on_a_shared_gpu_is_provisional)
{
    toy.observe = share_the_gpu;
    tune(false);
    assert_true(tuning.provisional);
}

TEST(a_race_beside_the_callers_work_is_provisional)
{
    CUstream caller = device_stream();
    fake_set_busy(caller, true);
    assert_ok(try_tuning(false, caller));
    assert_true(tuning.provisional);
}

static double fault_in_code_one(const struct fake_run *run)
{
    if (((const struct toy_arguments *)run->arguments)->code == 1)
        fake_fail("StreamSynchronize", 0, CUDA_ERROR_ILLEGAL_ADDRESS);
    return 1;
}

TEST(a_candidate_whose_check_fails_in_the_driver_is_rejected)
{
    toy.observe = fault_in_code_one;
    toy.codes[1].ns = 1e3;
    assert_int_equal(tune(false), 0);
    assert_contains(candidate_of(1, 0)->rejection, "CUDA_ERROR_ILLEGAL_ADDRESS");
}

TEST(a_candidate_lost_to_a_passing_fault_makes_the_race_provisional)
{
    /* The trial's idle kernel is loaded first. */
    fake_fail("ModuleLoadData", 1, CUDA_ERROR_OPERATING_SYSTEM);
    tune(false);
    assert_true(tuning.provisional);
}

TEST(losses_that_would_recur_leave_the_race_final)
{
    toy.codes[0].flaw = TOY_BROKEN;
    toy.codes[1].flaw = TOY_DEGRADED;
    toy.codes[2].writes_half = true;
    assert_int_equal(tune(false), 3);
    assert_false(tuning.provisional);
}

TEST(a_race_on_some_of_the_sms_is_provisional)
{
    device_context();
    fake_gpu(0)->sm_count = 16;
    tune(false);
    assert_true(tuning.provisional);
}

TEST(a_race_does_not_depend_on_counting_the_sms)
{
    fake_fail("OccupancyMaxActiveClusters", 0, CUDA_ERROR_NOT_SUPPORTED);
    tune(false);
    assert_true(fake_stop_failing());
    assert_false(tuning.provisional);
}

/* Calls of each recipe, on average, in tuning a call that takes about this long. */
static long runs_per_code(double ns)
{
    long runs = 0;
    toy.fallback.ns = 2 * ns;
    for (int code = 0; code < toy.code_count; code++)
        toy.codes[code] = (struct toy_code){.ns = ns * (1 - 0.01 * code)};
    assert_int_equal(tune(false), toy.code_count - 1);
    for (int code = 0; code < toy.code_count; code++)
        runs += toy.codes[code].runs;
    return runs / toy.code_count;
}

TEST(long_calls_get_fewer_turns_and_very_long_ones_no_polish)
{
    toy.set_bytes = 200 << 20;
    toy.order_factors[1] = 0.9;
    long usual = runs_per_code(1.9e6);
    assert_in_range(runs_per_code(9e6), 1, usual / 2);
    assert_int_equal(tuning.candidates.items[0].variant.knobs[TOY_ORDER], 1);
    assert_in_range(runs_per_code(100e6), 1, 12);
    assert_int_equal(tuning.candidates.items[0].variant.knobs[TOY_ORDER], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        toy_test(the_fastest_wins_wherever_the_model_ranks_it),
        toy_test(each_candidate_is_given_its_own_time),
        toy_test(a_clear_loser_leaves_after_its_screening),
        toy_test(a_fast_candidate_that_writes_half_its_output_is_rejected),
        toy_test(a_degraded_binary_is_rejected_without_running),
        toy_test(a_candidate_that_does_not_compile_is_rejected_with_the_reason),
        toy_test(the_last_family_steps_in_when_the_whole_shortlist_is_rejected),
        toy_test(tuning_fails_with_a_reason_when_every_kernel_is_wrong),
        toy_test(only_an_exhaustive_search_finds_a_winner_that_the_model_ranks_low),
        toy_test(polishing_changes_a_knob_only_for_a_real_gain),
        toy_test(a_polished_variant_is_checked_too),
        toy_test(a_stepping_clock_does_not_change_the_winner),
        toy_test(a_clock_that_changes_between_screenings_does_not_change_the_ranking),
        toy_test(a_recipe_with_more_candidates_than_one_screening_takes_has_them_all_timed),
        toy_test(a_race_on_a_shared_gpu_is_provisional),
        toy_test(a_race_beside_the_callers_work_is_provisional),
        toy_test(a_candidate_whose_check_fails_in_the_driver_is_rejected),
        toy_test(a_candidate_lost_to_a_passing_fault_makes_the_race_provisional),
        toy_test(losses_that_would_recur_leave_the_race_final),
        toy_test(a_race_on_some_of_the_sms_is_provisional),
        toy_test(a_race_does_not_depend_on_counting_the_sms),
        toy_test(long_calls_get_fewer_turns_and_very_long_ones_no_polish),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
