/* The GPU models that the cache has records for. */
#ifndef AUTOTUNE_CARDS_H
#define AUTOTUNE_CARDS_H

#include "jit/names.h"
#include "jit/target.h"

/* records/<model>-<count>SM. One model's name can cover cards with different numbers of SMs. */
struct name card_folder(const struct target *target);

/* Makes `card` the one whose folder has that last part: sets its name, SMs and through_ptx. The
 * name does not say which architecture it is. False if it is no card's. */
bool card_from_folder(const char *folder, struct target *card);

enum { MOST_CARDS = 32 };

/* Copies of `like` for each card with records, of whatever architecture: first `like`'s own, then
 * the nearest to it in SMs. Returns how many. */
int cards_like(const struct target *like, struct target cards[MOST_CARDS]);

/* Visits the name of each of the cache's records. */
void cards_list_records(void (*visit)(const char *name, void *user), void *user);

#endif
