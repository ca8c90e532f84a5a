/* Where a trial's scratch operands lie. A set holds each tensor in turn, between guards, and the
 * outputs last. All sets share one copy of the lengths and the page table. */
#ifndef HOST_ATTENTION_TRIAL_SETS_H
#define HOST_ATTENTION_TRIAL_SETS_H

#include "host/attention/problem.h"
#include "kernels_src/attention/trial.h"

struct attention_sets {
    struct attention attention;
    struct attention_call call;                /* with the strides, and no addresses */
    int64_t offsets[TENSORS], counts[TENSORS]; /* bytes into a set, and elements; 0 if absent */
    int64_t mask_pitch;
    int64_t outputs_offset; /* of the guard before them */
    int64_t set_bytes, table_bytes;

    /* Set by attention_sets_place_tables. Tables that the problem lacks are NULL. */
    struct trial_lengths queries, keys;
    struct trial_pages pages;
};

/* Tensors are dense and in the order batch, head, row; but packed ones have their heads within
 * their rows. */
status attention_sets_lay_out(const struct attention *attention, struct attention_sets *sets);

/* `address` has `table_bytes`. */
void attention_sets_place_tables(struct attention_sets *sets, CUdeviceptr address);

/* The operands of the set at that address, with uneven lengths or full ones. */
struct attention_call attention_sets_call(const struct attention_sets *sets, CUdeviceptr address,
                                          bool uneven);

#endif
