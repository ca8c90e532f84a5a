/* Picks variants of one family, of any operation, so as to spread over its knobs' values. Needs no
 * GPU. */
#ifndef TESTS_GPU_FAMILIES_PICKER_H
#define TESTS_GPU_FAMILIES_PICKER_H

#include "tests/support/random.h"
#include "variants.h"

struct picker;

/* A call is the test's own description of a problem, of `call_size` bytes. */
struct picker *picker_open(const struct family *family, const struct target *target,
                           struct random *random, size_t call_size);
void picker_close(struct picker *picker);

/* Whether the family offers anything. */
bool picker_has_choice(const struct picker *picker, const struct problem *problem);

/* Whether the variant is legal and, given a recipe, compiles to it. */
bool picker_suits(const struct picker *picker, const struct problem *problem,
                  const struct variant *variant, const struct recipe *recipe);

/* The suitable candidate with the most values that have not been taken; chance breaks ties. With no
 * recipe it is now and then changed into one that is legal, but perhaps not offered. */
bool picker_choose(struct picker *picker, const void *call, const struct problem *problem,
                   const struct recipe *recipe, struct variant *chosen);

/* Follows the first variant with mutants of it that need no other compile, and notes the values of
 * all as taken. Returns how many there are, up to `most`. */
int picker_take(struct picker *picker, const struct problem *problem, struct variant *variants,
                int most);

/* Where a value was first offered that has not been taken. False if there is none. */
bool picker_left_out(const struct picker *picker, void *call, struct variant *variant);

#endif
