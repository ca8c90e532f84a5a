/* With nothing to be compiled: the recorded variants that the cache has code for. They are this
 * GPU's first, and then those of other cards of its architecture, the nearest in SMs first. After
 * them a call takes the model's best among the cached kernels: see autotune/untimed.h. */
#ifndef AUTOTUNE_CACHED_H
#define AUTOTUNE_CACHED_H

#include "autotune/record.h"

struct cached {
    struct record record; /* its winner is legal for the problem on the target */
    const struct target *card;
    const struct binary *binary;
};

/* Returns whether it takes the offer, which lasts only for the call. */
typedef bool cached_taker(const struct cached *offer, void *user);

/* Makes at most one offer for each card, and says whether one was taken. */
bool cached_offer(const struct problem *problem, const struct target *target, cached_taker *take,
                  void *user);

#endif
