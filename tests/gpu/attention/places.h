/* Where a call's elements are, by the words of jitgemm.h. */
#ifndef TESTS_GPU_ATTENTION_PLACES_H
#define TESTS_GPU_ATTENTION_PLACES_H

#include "spec.h"

struct position {
    int64_t batch, head, row;
};

/* Its data is NULL if the call leaves it out. */
jit_rows operand_rows(const jit_attention_args *args, enum operand operand);
void operand_set_rows(jit_attention_args *args, enum operand operand, jit_rows rows);
jit_dtype operand_dtype(const jit_attention_args *args, enum operand operand);

/* The rest is for a call whose pointers are the host's. */
int64_t query_count(const jit_attention_args *args, int64_t batch);
int64_t key_count(const jit_attention_args *args, int64_t batch);

/* The position's row counts from the start of its sequence. */
unsigned char *row_at(const jit_attention_args *args, enum operand operand, struct position at);

#endif
