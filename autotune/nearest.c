#include "autotune/nearest.h"

#include <math.h>

#include "autotune/borrow.h"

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
    bool lends; /* of other sizes, and its winner need not be legal */
    struct record *nearest;
    double distance; /* infinite until there is a record */
};

static void consider(const struct problem *tuned, void *user)
{
    struct search *search = user;
    double distance = problem_distance(tuned, search->problem);
    struct record record;
    if (distance < search->distance && (distance > 0 || !search->lends) &&
        record_read(tuned, search->target, &record) &&
        (search->lends || !variant_objection(&record.winner, search->problem, search->target)) &&
        !(search->only_current && is_outdated(&record, search->target))) {
        *search->nearest = record;
        search->distance = distance;
    }
}

/* Lists the buckets of every mix of classes that the problem may have. */
static void list_classes(struct search *search, struct problem member)
{
    const struct operation *operation = member.operation;
    int places[PROBLEM_FIELDS] = {0};
    for (bool more = true; more;) {
        for (int field = 0; field < operation->field_count; field++)
            if (operation->fields[field].classes)
                member.values[field] = operation->fields[field].classes[places[field]];
        struct problem settled = member;
        if (operation->settle(&settled) == STATUS_OK)
            record_list(&member, search->target, consider, search);
        more = false;
        for (int field = 0; field < operation->field_count && !more; field++) {
            const int64_t *classes = operation->fields[field].classes;
            more = classes && classes[++places[field]] != 0;
            places[field] *= more;
        }
    }
}

bool record_find_current(const struct problem *problem, const struct target *target,
                         struct record *record)
{
    struct search search = {problem, target, true, false, record, INFINITY};
    consider(problem, &search);
    if (search.distance > 0)
        record_list(problem, target, consider, &search);
    return isfinite(search.distance);
}

bool record_find_serving(const struct problem *problem, const struct target *target,
                         bool only_current, bool only_cached, struct record *record)
{
    struct search search = {problem, target, only_current, false, record, INFINITY};
    consider(problem, &search);
    if (search.distance == 0)
        return true;
    search.lends = true;
    record_list(problem, target, consider, &search);
    if (!isfinite(search.distance))
        list_classes(&search, *problem);
    return isfinite(search.distance) && borrow_variant(problem, target, only_cached, record);
}
