#ifndef TESTS_GPU_QUANTISE_TESTS_H
#define TESTS_GPU_QUANTISE_TESTS_H

#include "families/subject.h"
#include "scene.h"

/* A subject has a format's name, and the values' type. */
jit_dtype format_of(void **state);

static inline jit_dtype dtype_of(void **state)
{
    return ((const struct subject *)*state)->dtype;
}

/* sweep.c */
void converts_as_the_reference(void **state);
void packs_as_the_reference(void **state);

/* calls.c */
void rounds_as_ml_dtypes(void **state);
void rounds_as_ml_dtypes_on_sm_80(void **state);
void round_trip_stays_within_half_a_step(void **state);
void tuned_graph_follows_its_inputs(void **state);
void takes_a_batch_of_65537(void **state);
void reaches_offsets_beyond_32_bits(void **state);

#endif
