/* Chooses what a sweep of one family runs. Compiling is the cost, so each recipe gets a call for
 * every kind of scores, and each call several variants. Needs no GPU. */
#ifndef TESTS_GPU_ATTENTION_AGENDA_H
#define TESTS_GPU_ATTENTION_AGENDA_H

#include "families/docket.h"
#include "route.h"

/* Draws that many recipes, of each type in turn, preferring features and values of knobs that have
 * not been met. If `complete`, up to half as many more go to values that the family offered and
 * that have no task. It keeps those of `dtype`, so that the types' sweeps share out the rest. */
struct docket agenda_make(const struct family *family, const struct target *target, int recipes,
                          bool complete, jit_dtype dtype);

#endif
