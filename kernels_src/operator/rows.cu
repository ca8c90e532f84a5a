// The operators that need a whole row: softmax, the norms and the reductions. A team of threads
// loads the row into registers, merges a summary of it, and stores the results from there.
//
//     short rows     several teams in a warp; with LANES, staged through shared memory
//     longer         a block, and then a cluster
//     longer still   LOOPS: several passes, of which all but the last are read again
//     longest        groups of blocks, which meet in a workspace
//
// Parameters:
//   OP, HELD       a thread holds HELD runs
//   LANES          of a staged team, or 0
//   TEAM           its size where that is compiled in, as for LANES and crews, or 0
//   ROUNDS         1 if a thread takes the same columns of several rows
//   LOOPS, CLUSTERED, GROUPED_ROWS
//   FRAMED         0 to count runs from the row's start, so that no sum depends on an address
//   MOST_THREADS
//   those of operator/crews.cuh and operator/slabs.cuh
#include "operator/rows.cuh"
