#include "autotune/nearest.h"

#include <math.h>

static bool is_outdated(const struct record *record, const struct target *target)
{
    const struct family *plain = operation_plain_family(record->problem.operation);
    struct candidates candidates;
    if (record->winner.family != plain ||
        candidates_rank(&record->problem, target, &candidates) != STATUS_OK)
        return false;
    const struct family *favourite = candidates.items[0].variant.family;
    candidates_free(&candidates);
    return favourite != plain && !record_race_saw(record, target, favourite);
}

struct search {
    const struct problem *problem;
    const struct target *target;
    bool only_current;
    struct record *nearest;
    double distance; /* infinite until there is a record */
};

/* The sum of the sizes' log ratios. */
static double distance_between(const struct problem *a, const struct problem *b)
{
    double distance = 0;
    for (int field = 0; field < a->operation->field_count; field++)
        if (a->values[field] != b->values[field])
            distance += fabs(log((double)a->values[field] / (double)b->values[field]));
    return distance;
}

static void consider(const struct problem *tuned, void *user)
{
    struct search *search = user;
    double distance = distance_between(tuned, search->problem);
    struct record record;
    if (distance < search->distance && record_read(tuned, search->target, &record) &&
        !variant_objection(&record.winner, search->problem, search->target) &&
        !(search->only_current && is_outdated(&record, search->target))) {
        *search->nearest = record;
        search->distance = distance;
    }
}

static bool find(struct search search)
{
    consider(search.problem, &search);
    if (search.distance > 0)
        record_list(search.problem, search.target, consider, &search);
    return isfinite(search.distance);
}

bool record_find(const struct problem *problem, const struct target *target, struct record *record)
{
    return find((struct search){problem, target, false, record, INFINITY});
}

bool record_find_current(const struct problem *problem, const struct target *target,
                         struct record *record)
{
    return find((struct search){problem, target, true, record, INFINITY});
}
