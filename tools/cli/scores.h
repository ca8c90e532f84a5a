/* What bench finds for each problem, and the means over groups of them. */
#ifndef TOOLS_CLI_SCORES_H
#define TOOLS_CLI_SCORES_H

#include "autotune/variant.h"
#include "tools/cli/workload.h"
#include "tools/peers/peers.h"

enum check {
    CHECK_OK,
    CHECK_WRONG,      /* our result failed its check */
    CHECK_INACCURATE, /* it passed, but with too many times the peer's error */
    CHECK_PEER_WRONG, /* a peer computed something else, so its time means nothing */
    CHECK_NOT_RUN,
};

/* A figure that was not measured is NaN. "The peer" is the fastest one. */
struct score {
    struct job job;
    enum check check;
    struct variant_text variant;
    double plan_seconds;
    double us, peer_us[PEER_COUNT];
    double tflops, gb_per_second; /* ours; only of right results */
    double ratio;                 /* the peer's time over ours; only of right results */
    double error, peer_error;
};

/* The scores of one run, in the order of its input. */
struct scores {
    const struct target *target;
    bool apart;
    struct score *items;
    int count;
};

/* A figure is of the scores that have it, and NaN with none. */
struct summary {
    int count;          /* of the ratios in it */
    double mean, worst; /* the mean is geometric */
    double summed;      /* the peer's total time over ours */
    double tflops;      /* the geometric mean */
};

/* Nothing measured yet. */
struct score score_blank(const struct job *job);
/* Fills in the rates from the time. */
void score_rate(struct score *score);
const char *score_check_name(enum check check);

/* The table and the CSV have a column for each peer of the run's operations, and the rates unless
 * all its problems are of the first operation, whose columns are fixed. */
bool scores_show_peer(const struct scores *scores, int peer);
bool scores_show_rates(const struct scores *scores);

/* Whether this item is the first of its group. The empty group counts as one. */
bool scores_opens_group(const struct scores *scores, int index);

/* Of one group, or of all with NULL. */
struct summary scores_summary(const struct scores *scores, const char *group);
/* Whether the table and the CSV have a figure to show for it. */
bool scores_show_summary(const struct scores *scores, struct summary summary);

#endif
