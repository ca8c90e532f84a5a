/* Lets a race outlive a kernel that crashes or hangs. A fault spoils a whole process for CUDA, so
 * the race runs in a child, which notes here what it runs and what came of it. Its parent ends it,
 * blames what was running, and starts another, which repeats nothing.
 *
 * It is plain data, for memory that both share. Its variants must be from before the fork. */
#ifndef AUTOTUNE_WATCH_H
#define AUTOTUNE_WATCH_H

#include "autotune/search.h"

enum { MOST_RACERS = 64, MOST_FATES = 2 * LARGEST_BUDGET };

struct watch {
    double patience;         /* the seconds that a step may take beyond what is expected */
    _Atomic double deadline; /* of the step under way, by span_now; 0 between steps */
    struct variant suspects[MOST_RACERS];
    int suspect_count;
    int unexplained; /* deaths in a round of several, after which screening is thorough */
    _Atomic int planned, fate_count;
    struct candidate fates[MOST_FATES]; /* without their binaries */
};

/* The child's side. Each does nothing for a NULL watch. */

/* A step is one or more calls of watch_suspect, then watch_begin, and watch_end if the context has
 * survived. */
void watch_suspect(struct watch *watch, const struct variant *variant);
void watch_begin(struct watch *watch, double expected_ns);
void watch_end(struct watch *watch);

/* Keeps what came of the candidate's screening. */
void watch_note(struct watch *watch, const struct candidate *candidate);

/* Gives the candidate the fate that an earlier child noted, and says whether there was one. */
bool watch_recall(const struct watch *watch, struct candidate *candidate);

/* The parent's side. */

bool watch_is_overdue(const struct watch *watch);

/* For a child that has died in a step: rejects the one suspect, or has several screened anew. Fails
 * if another child would meet the same end. */
status watch_blame(struct watch *watch, const struct operation *operation, const char *cause);

/* Before another problem's race. */
void watch_clear(struct watch *watch);

#endif
