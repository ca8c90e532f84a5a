/* Compares what a call wrote with the truth. */
#ifndef TESTS_GPU_ATTENTION_JUDGE_H
#define TESTS_GPU_ATTENTION_JUDGE_H

#include "truth.h"

enum fault { FAULT_ELEMENT, FAULT_NORM, FAULT_LSE, FAULT_STRAY, FAULTS };

struct findings {
    int64_t counts[FAULTS]; /* of elements, of rows, of rows, and of bytes written elsewhere */
    char text[2048];        /* the first few of each, and where the rest lie */
};

/* `outputs` is the arena from its member `outputs` on, as the call left it. */
struct findings judge_outputs(const struct image *image, const struct truth *truth,
                              const unsigned char *outputs);

bool findings_are_clean(const struct findings *findings);

#endif
