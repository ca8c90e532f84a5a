/* The features of calls that a schedule has met, so that it can prefer the others. */
#ifndef TESTS_GPU_FAMILIES_TRAITS_H
#define TESTS_GPU_FAMILIES_TRAITS_H

#include "support/call.h"

enum { TRAIT_KINDS = 32, TRAIT_VALUES = 32 };

struct traits {
    bool met[TRAIT_KINDS][TRAIT_VALUES];
};

int traits_count_fresh(const struct traits *traits, const struct call *call);
void traits_note(struct traits *traits, const struct call *call);

#endif
