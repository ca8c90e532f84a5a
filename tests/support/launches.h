/* Checks the host code of any operation's families, by launching them on the driver double. */
#ifndef TESTS_SUPPORT_LAUNCHES_H
#define TESTS_SUPPORT_LAUNCHES_H

#include "autotune/variant.h"
#include "tests/support/device.h"
#include "tests/support/random.h"

/* A fixture, for a test of one operation: a Hopper with memory for any problem. */
int open_roomy_device(void **state);

#define roomy_test(test) cmocka_unit_test_setup_teardown(test, open_roomy_device, device_close)

typedef void candidate_check(const struct problem *problem, const struct variant *variant,
                             const void *operands, struct random *random);

/* It launches within the driver's limits. */
candidate_check check_as_offered;
/* So do its polishings, which need no other compile. */
candidate_check check_polished;
/* So do random changes of it that meet no objection, as an old record or --variant might give. */
candidate_check check_mutated;

/* Checks about one in `thinning` of the problem's candidates. */
void check_candidates(const struct problem *problem, const void *operands, int thinning,
                      candidate_check *check, struct random *random);
void check_candidates_in_trial(const struct problem *problem, int thinning, candidate_check *check,
                               struct random *random);

/* Since the test began. */
void assert_each_family_launched(const struct operation *operation);

/* On an architecture drawn at random: costs are finite and the shortlist is not empty. Outside the
 * reproducible mode the plain family is offered. */
void assert_ranked_on_any_gpu(const struct problem *problem, struct random *random);

#endif
