/* The way from a test's call to a kernel: through jit_attention, or forced onto one variant. */
#ifndef TESTS_GPU_ATTENTION_ROUTE_H
#define TESTS_GPU_ATTENTION_ROUTE_H

#include "families/variants.h"
#include "host/attention/arguments.h"
#include "scene.h"

struct route {
    struct context *context;
    const struct family *family; /* NULL for the public call */
    bool prefers_workspace;      /* route_fit takes the best variant that needs one, if any */
    struct plan plan;            /* the family's, for the last problem */
};

/* A test's first line. */
struct route route_require(const struct family *family);

/* The call must leave something to write. */
struct problem spec_problem(const struct spec *spec);

/* What may be changed in a call so that a family takes it. */
enum freedom {
    FREE_QUERIES = 1, /* they may be few */
    FREE_DIM = 2,     /* it may be wide */
    FREE_ALIGNMENT = 4,
    FREE_PAGES = 8, /* it may have none */
    FREE_ALL = 15,
};

/* Changes the call as little as it must, and loads the family's favourite variant for it. False if
 * the family declines it. */
bool route_fit(struct route *route, struct spec *spec, unsigned freedoms);

/* Skips the test on a GPU that the family is not meant for, and fails it on others. */
void route_was_not_run(const struct route *route);

/* Each of these prints the reason for a failure. */
bool route_force(struct route *route, const struct scene *scene, const struct variant *variant);
bool route_queue(const struct route *route, const jit_attention_args *args, CUstream stream);

/* Names the call, and the variant if one is forced, to the watchdog. */
void route_watch(const struct route *route, const struct scene *scene, const char *note);

/* Runs the call twice, for the right results and then the same bits. A forced variant first runs
 * without its workspace if it can, and in a guarded one of the size that it asks for. */
bool route_is_right(const struct route *route, const struct scene *scene, CUstream stream);

/* The scene's call, captured. */
CUgraph route_capture(const struct route *route, const struct scene *scene, CUstream stream);

#endif
