/* How a model's linear layers are quantised, from its configuration's quantization_config. */
#ifndef HOST_SHAPES_SCHEME_H
#define HOST_SHAPES_SCHEME_H

#include <jansson.h>
#include <stdint.h>

#include "jit/status.h"

/* In the words of a problem's text. */
struct scheme {
    const char *weights;     /* their type */
    const char *activations; /* NULL if they keep the model's own type */
    const char *scale_a, *scale_b;
    int64_t pack_group;
};

/* Refuses a scheme that is not offered, or that leaves its product to the serving program. */
status scheme_read(const json_t *config, struct scheme *scheme);

#endif
