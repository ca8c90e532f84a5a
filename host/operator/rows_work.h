/* How a variant of the rows family divides a problem. `v` is its knobs. */
#ifndef HOST_OPERATOR_ROWS_WORK_H
#define HOST_OPERATOR_ROWS_WORK_H

#include "host/operator/work.h"

/* `lanes` is the team that takes a staged row, or 0 for no staging. `loop` is the most threads of a
 * block that may take several passes, or 0 for a team that holds its row. A crew's blocks have
 * exactly that many. */
enum { HELD, LANES, ROUNDS, PREFETCH, LOOP, SPLIT, GROUPS, LAG, STASH, PARK, KEEP, AHEAD, KNOBS };
enum { MOST_PARKED = 64 };
enum { MOST_HELD = 32, MOST_ROUNDS = 32, MOST_THREADS = 1024, MOST_GROUPS = 4096 };

int rows_run(const struct operator_problem *o, const int *v);

bool rows_has_rounds(const int *v);

/* Whether its groups are those of kernels_src/operator/crews.cuh. */
bool rows_has_crews(const struct operator_problem *o, const int *v);

/* The reproducible mode counts runs from a row's start, and not from an aligned address. */
int64_t rows_count_runs(const struct operator_problem *o, const int *v);

/* The fewest threads that hold a block's part of a row: lanes of a warp, or two warps or more. */
int64_t rows_count_team(const struct operator_problem *o, const int *v);

struct operator_work rows_work(const struct operator_problem *o, const struct target *target,
                               const int *v);

#endif
