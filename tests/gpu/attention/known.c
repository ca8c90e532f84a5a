#include "known.h"

#include <math.h>

const struct known known_calls[] = {
    {"case 39: queries that see no key",
     5,
     2,
     JIT_CAUSAL_BOTTOM_RIGHT,
     0,
     0,
     0,
     1,
     2,
     {0, 0, 0, 1, 2}},
    {"case 39: no keys", 5, 0, JIT_CAUSAL_BOTTOM_RIGHT, 0, 0, 0, 1, 2, {0, 0, 0, 0, 0}},
    {"case 40: bottom right", 2, 5, JIT_CAUSAL_BOTTOM_RIGHT, 0, 0, 0, 0, 1, {1.5, 2}},
    {"case 40: top left", 2, 5, JIT_CAUSAL_TOP_LEFT, 0, 0, 0, 0, 1, {0, 0.5}},
    {"case 41: NaN beyond the length", 1, 128, JIT_CAUSAL_NONE, 0, 0, 48, 1, 0, {1}},
    {"a window of 2, and 1 ahead", 4, 5, JIT_CAUSAL_BOTTOM_RIGHT, 2, 1, 0, 0, 1, {1, 2, 3, 3.5}},
    {NULL},
};

struct spec known_spec(const struct known *known)
{
    struct spec spec = spec_of(USE_CAUSAL, 1, 1, 1, known->q_len, known->kv_len);
    spec.causal = known->causal;
    spec.window = known->window;
    spec.ahead = known->ahead;
    spec.keys = known->valid ? SPACING_COUNTED : SPACING_FIXED;
    spec.scores = SCORES_FLAT;
    return spec;
}

struct image known_image(const struct known *known, const struct spec *spec)
{
    struct image image = image_open(spec);
    if (known->valid)
        *(int32_t *)image.arena.args.kv_lens = known->valid;
    for (struct position at = {0}; at.row < spec->kv_len; at.row++) {
        bool valid = at.row < key_count(&image.arena.args, 0);
        image_set_row(&image, OPERAND_K, at, valid ? 1 : NAN);
        image_set_row(&image, OPERAND_V, at,
                      valid ? known->first_value + known->step * (double)at.row : NAN);
    }
    return image;
}
