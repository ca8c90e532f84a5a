/* The registers that a variant of the rows family needs, and the blocks that they allow. */
#ifndef HOST_OPERATOR_ROWS_REGISTERS_H
#define HOST_OPERATOR_ROWS_REGISTERS_H

#include "host/operator/rows_work.h"

/* The registers of one run of each vector that has an element for each column. */
int rows_count_vector_words(const struct operator_problem *o, const int *v);

/* Of those, the weight's and the bias's, which a crew can keep. */
int rows_count_keepable_words(const struct operator_problem *o, const int *v);

/* The fewest with which ptxas 13.0 does not spill, roughly. */
int rows_count_registers(const struct operator_problem *o, const int *v);

/* The bound on a block that leaves each thread those. */
int rows_most_threads(const struct operator_problem *o, const int *v);

/* How many runs of each vector a thread loads together. */
int rows_count_at_once(const struct operator_problem *o, const int *v);

/* The bound that is compiled in, which leaves a crew more registers if its block allows. */
int rows_launch_bound(const struct operator_problem *o, const int *v);

/* For each thread, under that bound. */
int rows_registers_allowed(int threads);

#endif
