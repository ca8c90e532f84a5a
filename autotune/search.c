#include "autotune/search.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "jit/numbers.h"

/* A batch compiles in parallel. Its size does not follow the cores, so nor does the winner. */
enum { BATCHES = 8, SMALLEST_BATCH = 4, LARGEST_BATCH = 32 };
enum { MOST_LESSONS = 256, LEADERS = 4 };

/* Two variants' likeness falls by e over this distance. A knob's values span a distance of 1. */
static const double reach = 2;
/* The variance of a score that is put down to chance. All of it is 1. */
static const double noise = 0.02;
/* How many standard deviations of doubt count in a variant's favour. */
static const double optimism = 1;

struct point {
    float place[VARIANT_KNOBS];
    double mean, variance; /* of its score, given the lessons so far */
    bool chosen;
};

struct model {
    struct point *points; /* the untried, then those to learn from */
    int count, knob_count, lessons;
    float *shares; /* the covariance's Cholesky factor: a row for each point, a column for each
                      lesson */
    size_t row_length;
};

struct search search_begin(struct candidates *ranked, int budget)
{
    struct search search = {*ranked, budget};
    *ranked = (struct candidates){ranked->problem, ranked->target};
    struct candidates *untried = &search.untried;
    const struct family *last = operation_plain_family(untried->problem->operation);
    while (untried->count > 0 && untried->items[untried->count - 1].variant.family == last)
        untried->count--;
    return search;
}

/* Among the knob's values, from the lowest. */
static int rank_of(const struct knob *knob, int value)
{
    int rank = 0;
    for (int i = 0; i < knob->value_count; i++)
        rank += knob->values[i] < value;
    return rank;
}

static void place(struct point *point, const struct variant *variant)
{
    for (int i = 0; i < variant->family->knob_count; i++) {
        const struct knob *knob = &variant->family->knobs[i];
        point->place[i] =
            (float)rank_of(knob, variant->knobs[i]) / (float)max64(1, knob->value_count - 1);
    }
    point->variance = 1;
}

/* Conditions every point on this one's score. */
static void learn(struct model *model, int index, double score)
{
    const struct point *teacher = &model->points[index];
    const float *taught = model->shares + (size_t)index * model->row_length;
    double deviation = sqrt(fmax(teacher->variance, 0) + noise);
    double surprise = (score - teacher->mean) / deviation;
    for (int row = 0; row < model->count; row++) {
        struct point *point = &model->points[row];
        float *shares = model->shares + (size_t)row * model->row_length;
        float distance = 0;
        float explained = 0;
        for (int i = 0; i < model->knob_count; i++)
            distance += fabsf(point->place[i] - teacher->place[i]);
        for (int i = 0; i < model->lessons; i++)
            explained += shares[i] * taught[i];
        double share = (exp(-distance / reach) - explained) / deviation;
        shares[model->lessons] = (float)share;
        point->mean += share * surprise;
        point->variance -= share * share;
    }
    model->lessons++;
}

static double hope_of(const struct point *point)
{
    return point->chosen ? INFINITY : point->mean - optimism * sqrt(fmax(point->variance, 0));
}

/* Each choice is taken to score as expected, so that the next one lies elsewhere. */
static void choose(struct model *model, int untried, int wanted)
{
    for (; wanted > 0; wanted--) {
        int best = 0;
        for (int i = 1; i < untried; i++)
            if (hope_of(&model->points[i]) < hope_of(&model->points[best]))
                best = i;
        model->points[best].chosen = true;
        learn(model, best, model->points[best].mean);
    }
}

static void move(struct search *search, int index, struct candidates *tried)
{
    struct candidates *untried = &search->untried;
    candidates_offer(tried, &untried->items[index].variant);
    untried->items[index] = untried->items[--untried->count];
}

/* By rank, not by time: a few dreadful times must not hide the differences among the good ones.
 * `share` is that of the tried that are faster. The mean is near 0, and the variance near 1. */
static double score_of(const struct candidate *candidate, double share)
{
    return 4 * sqrt(candidate->screen_ns > 0 ? share : 1) - 2.5;
}

/* `standings` has the fastest first. Of many, it learns from some of every rank. */
static status extend_by_model(struct search *search, const struct candidate *standings, int wanted,
                              struct candidates *tried)
{
    const int untried = search->untried.count;
    const int lessons = (int)min64(tried->count, MOST_LESSONS);
    struct model model = {.count = untried + lessons,
                          .knob_count = standings->variant.family->knob_count,
                          .row_length = (size_t)lessons + (size_t)wanted};
    model.points = calloc((size_t)model.count, sizeof *model.points);
    model.shares = calloc((size_t)model.count * model.row_length, sizeof *model.shares);
    status outcome = model.points && model.shares ? STATUS_OK : FAIL_MEMORY();
    if (outcome == STATUS_OK) {
        for (int i = 0; i < untried; i++)
            place(&model.points[i], &search->untried.items[i].variant);
        for (int i = 0; i < lessons; i++)
            place(&model.points[untried + i], &standings[i * tried->count / lessons].variant);
        for (int i = 0; i < lessons; i++)
            learn(&model, untried + i,
                  score_of(&standings[i * tried->count / lessons], (i + 0.5) / lessons));
        choose(&model, untried, wanted);
        for (int i = untried - 1; i >= 0; i--)
            if (model.points[i].chosen)
                move(search, i, tried);
    }
    free(model.points);
    free(model.shares);
    return outcome;
}

/* The untried may be only a sample of the space, which lacks what lies next to its best. */
static void add_neighbours(struct search *search, const struct variant *leader,
                           const struct candidates *tried)
{
    for (int i = 0; i < leader->family->knob_count; i++) {
        const struct knob *knob = &leader->family->knobs[i];
        for (int j = 0; j < knob->value_count; j++) {
            struct variant changed = *leader;
            changed.knobs[i] = knob->values[j];
            if (abs(rank_of(knob, knob->values[j]) - rank_of(knob, leader->knobs[i])) == 1 &&
                !candidates_have(tried, &changed) && !candidates_have(&search->untried, &changed))
                candidates_offer(&search->untried, &changed);
        }
    }
}

static int by_screening(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    if (a->screen_ns == b->screen_ns)
        return memcmp(a->variant.knobs, b->variant.knobs, sizeof a->variant.knobs);
    return b->screen_ns == 0 || (a->screen_ns > 0 && a->screen_ns < b->screen_ns) ? -1 : 1;
}

static status extend_from_times(struct search *search, int batch, struct candidates *tried)
{
    struct candidate *standings = malloc((size_t)tried->count * sizeof *standings);
    if (!standings)
        return FAIL_MEMORY();
    memcpy(standings, tried->items, (size_t)tried->count * sizeof *standings);
    qsort(standings, (size_t)tried->count, sizeof *standings, by_screening);
    for (int i = 0; i < LEADERS && i < tried->count; i++)
        add_neighbours(search, &standings[i].variant, tried);
    int wanted = (int)min64(batch, search->untried.count);
    status outcome = wanted > 0 ? extend_by_model(search, standings, wanted, tried) : STATUS_OK;
    free(standings);
    return outcome;
}

status search_extend(struct search *search, struct candidates *tried)
{
    struct candidates *untried = &search->untried;
    int left = search->budget - tried->count;
    int batch =
        (int)min64(left, max64(SMALLEST_BATCH, min64(search->budget / BATCHES, LARGEST_BATCH)));
    if (tried->count == 0 && untried->count <= left) {
        for (int i = 0; i < untried->count; i++)
            candidates_offer(tried, &untried->items[i].variant);
        untried->count = 0;
    } else if (tried->count == 0) {
        /* The user's first values, which may be a good guess, and others at random. */
        for (int i = 0; i < batch; i++)
            move(search, i ? (int)(nrand48(search->seed) % untried->count) : 0, tried);
    } else if (left > 0) {
        TRY(extend_from_times(search, batch, tried));
    }
    return tried->out_of_memory ? FAIL_MEMORY() : STATUS_OK;
}
