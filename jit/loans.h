/* Memory lent to captured graphs, as a list that the caller guards.
 *
 * A stream-ordered allocation would stop a graph from being instantiated twice, so a loan is a
 * plain one that a user object marks as in use. The object's destructor may not call CUDA: the
 * memory waits for the next capture, or to be unlinked and freed. */
#ifndef JIT_LOANS_H
#define JIT_LOANS_H

#include "jit/driver.h"

struct loan;

/* For as long as the graph lives. One thread's calls on one stream of a capture share a loan. */
status loans_lend(struct loan **loans, CUstream stream, cuuint64_t capture, CUgraph graph,
                  size_t bytes, CUdeviceptr *address);

/* Moves the loans that no graph holds to a list of their own. */
struct loan *loans_unlink_spare(struct loan **loans);

/* May wait for the device. */
void loans_free(struct loan *loans);

/* For loans whose memory has gone with its context. */
void loans_abandon(struct loan *loans);

#endif
