/* Divides a workload among processes that do not talk to each other. */
#ifndef TOOLS_CLI_SHARD_H
#define TOOLS_CLI_SHARD_H

#include "tools/cli/workload.h"

/* Keeps the jobs of one shard, counted from 1, in their order. The division depends on the set of
 * problems alone, and the jobs must be distinct. With a `count` of 0 it keeps all. */
status shard_keep(struct workload *workload, int index, int count);

#endif
