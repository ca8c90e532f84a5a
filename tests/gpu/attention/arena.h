/* All of a call's memory as one block: tables, inputs and then outputs, each between guards. The
 * host has an image of the block, and the GPU a copy. */
#ifndef TESTS_GPU_ATTENTION_ARENA_H
#define TESTS_GPU_ATTENTION_ARENA_H

#include "places.h"

/* Rows that a packed operand has to spare, for each sequence and before the first. */
enum { SPARE_ROWS = 3 };

struct extents {
    int64_t along[AXES], width;
};

/* Of the operand in memory: pages, or all packed rows, count and sequences then do not. */
struct extents spec_extents(const struct spec *spec, enum operand operand);

struct arena {
    jit_attention_args args;
    size_t outputs, bytes; /* where the outputs' first guard begins, and the last one ends */
};

/* The call for a block at this address, which is aligned to 256 bytes and is not touched. */
struct arena arena_at(const struct spec *spec, uintptr_t address);

/* For a call that is only to be examined. */
struct arena arena_nowhere(const struct spec *spec);

#endif
