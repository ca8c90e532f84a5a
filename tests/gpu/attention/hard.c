/* Data on which a softmax goes wrong. */
#include "tests.h"

#include "known.h"
#include "route.h"

static int count_failures(const struct route *route, struct spec spec)
{
    int failures = 0;
    for (spec.scores = 0; spec.scores < SCORES_KINDS; spec.scores++, spec.seed++) {
        spec.blocking = spec.scores % 2 ? BLOCK_LOWEST : BLOCK_INFINITY;
        struct scene scene = scene_open(&spec);
        failures += !route_is_right(route, &scene, NULL);
        scene_close(&scene);
    }
    return failures;
}

void survives_hard_data(void **state)
{
    struct route route = route_require(family_of(state));
    int failures = 0;
    int fitted = 0;
    for (enum use use = 0; use < USES; use++) {
        struct spec spec = spec_of(use, use < USE_PAGED ? 2 : 4, 2, 1, 141, 1700);
        route.prefers_workspace = use == USE_MASKED || use == USE_PAGED;
        if (route_fit(&route, &spec, FREE_ALL)) {
            fitted++;
            failures += count_failures(&route, spec);
        }
    }
    assert_int_equal(failures, 0);
    if (fitted == 0)
        route_was_not_run(&route);
}

static bool has_answers(const struct scene *scene, const struct known *known)
{
    const struct spec *spec = &scene->image.spec;
    for (int64_t i = 0; i < spec->q_len * spec->dim; i++) {
        struct position at = {.row = i / spec->dim};
        const uint16_t *row = (const uint16_t *)scene_row(scene, OPERAND_OUT, at);
        double value = element_decode(spec->dtype, row[i % spec->dim]);
        if (value != known->answers[at.row]) {
            print_error("WRONG: row %d is %g, not %g, in %s\n", (int)at.row, value,
                        known->answers[at.row], gpu_watched());
            return false;
        }
    }
    return true;
}

void gives_the_known_answers(void **state)
{
    struct route route = route_require(family_of(state));
    int failures = 0;
    int fitted = 0;
    for (const struct known *known = known_calls; known->name; known++) {
        struct spec spec = known_spec(known);
        if (!route_fit(&route, &spec, FREE_DIM | FREE_ALIGNMENT))
            continue;
        fitted++;
        struct scene scene = scene_of_image(known_image(known, &spec));
        route_watch(&route, &scene, known->name);
        failures += !route_queue(&route, &scene.args, NULL) || !scene_is_right(&scene, NULL) ||
                    !has_answers(&scene, known);
        scene_close(&scene);
    }
    assert_int_equal(failures, 0);
    if (fitted == 0)
        route_was_not_run(&route);
}
