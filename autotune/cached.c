#include "autotune/cached.h"

#include "autotune/cards.h"
#include "autotune/nearest.h"

static const struct binary *find_code(const struct record *record, const struct problem *problem,
                                      const struct target *target)
{
    if (variant_objection(&record->winner, problem, target))
        return NULL;
    struct recipe recipe = variant_recipe(&record->winner, problem, target);
    const struct binary *binary = binary_find(&recipe, record->compiler);
    if (!binary)
        binary = binary_find(&recipe, NULL);
    return binary && !binary->degraded ? binary : NULL;
}

bool cached_offer(const struct problem *problem, const struct target *target, cached_taker *take,
                  void *user)
{
    if (!problem_has_work(problem))
        return false;
    struct target cards[MOST_CARDS];
    int count = cards_like(target, cards);
    for (int i = 0; i < count; i++) {
        /* A record of another architecture does not open for this card. */
        struct cached offer = {.card = &cards[i]};
        if (!record_find_serving(problem, offer.card, false, true, &offer.record))
            continue;
        offer.binary = find_code(&offer.record, problem, target);
        if (offer.binary && take(&offer, user))
            return true;
    }
    return false;
}
