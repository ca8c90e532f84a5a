/* A call among other work: in graphs, behind kernels that make its inputs, and beside its like. */
#include "tests.h"

#include <stdlib.h>

#include "jit/numbers.h"
#include "route.h"
#include "support/graph.h"
#include "support/kernels.h"

enum { REPLAYS = 6, ROUNDS = 4, LINKS = 12, DELAY_MS = 2 };

/* Long enough for a family to split the keys, if it does that. */
static struct scene open_fitted(struct route *route, enum use use)
{
    struct spec spec = spec_of(use, 3, 4, 1, 70, 1500);
    /* Each output row is then close to a row of V, so that a chain never settles. */
    spec.scale = 0.5;
    route->prefers_workspace = use == USE_PAGED;
    if (!route_fit(route, &spec, FREE_ALL))
        route_was_not_run(route);
    struct scene scene = scene_open(&spec);
    assert_true(route_is_right(route, &scene, NULL));
    return scene;
}

void graph_follows_the_lengths_and_pages(void **state)
{
    struct route route = route_require(family_of(state));
    struct scene scene = open_fitted(&route, USE_PAGED);
    CUstream stream = gpu_stream();
    CUgraph graph = route_capture(&route, &scene, stream);
    CUgraphExec instance = NULL;
    GPU(GraphInstantiateWithFlags, &instance, graph, 0);
    int failures = 0;
    for (int i = 0; i < REPLAYS; i++) {
        scene_refill(&scene, scene.image.spec.seed + 1, SCORES_NORMAL);
        route_watch(&route, &scene, "replayed");
        GPU(GraphLaunch, instance, stream);
        failures += !scene_is_right(&scene, stream);
    }
    GPU(GraphExecDestroy, instance);
    GPU(GraphDestroy, graph);
    GPU(StreamDestroy, stream);
    scene_close(&scene);
    assert_int_equal(failures, 0);
}

/* A kernel fills the whole arena, lengths and pages too, well after it has let the call start. */
static int count_early_reads(const struct route *route, const struct scene *scene, CUstream stream)
{
    size_t bytes = scene->image.arena.bytes;
    CUdeviceptr copy = 0;
    GPU(MemAlloc, &copy, bytes);
    GPU(MemcpyHtoD, copy, scene->image.memory, bytes);
    GPU(StreamSynchronize, NULL);
    route_watch(route, scene, "behind a kernel that writes its inputs");
    int failures = 0;
    for (int i = 0; i < ROUNDS && failures == 0; i++) {
        GPU(MemsetD8Async, scene->memory, i % 2 ? 0 : POISON_BYTE, bytes, stream);
        kernels_hold(stream, 1, DELAY_MS);
        kernels_copy_late(stream, scene->memory, copy, bytes);
        failures += !route_queue(route, &scene->args, stream) || !scene_is_right(scene, stream);
    }
    GPU(MemFree, copy);
    return failures;
}

enum pace { PACE_ONE_BY_ONE, PACE_QUEUED, PACE_CAPTURED, PACES };

/* Q and the output, whose layouts are the same, swap their parts after each call. Returns the
 * arena's bytes at the end. */
static unsigned char *run_chain(const struct route *route, const struct scene *scene,
                                enum pace pace, CUstream stream)
{
    size_t bytes = scene->image.arena.bytes;
    jit_attention_args args = scene->args;
    GPU(MemcpyHtoD, scene->memory, scene->image.memory, bytes);
    GPU(StreamSynchronize, NULL);
    kernels_hold(stream, 1, DELAY_MS);
    if (pace == PACE_CAPTURED)
        graph_begin(stream);
    for (int i = 0; i < LINKS; i++) {
        assert_true(route_queue(route, &args, stream));
        if (pace == PACE_ONE_BY_ONE)
            GPU(StreamSynchronize, stream);
        void *next = (void *)args.q.data;
        args.q.data = args.out.data;
        args.out.data = next;
    }
    if (pace == PACE_CAPTURED)
        graph_run_once(graph_end(stream), stream);
    GPU(StreamSynchronize, stream);
    unsigned char *result = host_allocate((int64_t)bytes, 1);
    GPU(MemcpyDtoH, result, scene->memory, bytes);
    return result;
}

static int count_hasty_chains(const struct route *route, const struct scene *scene, CUstream stream)
{
    route_watch(route, scene, "in a chain whose outputs are the next queries");
    unsigned char *expected = run_chain(route, scene, PACE_ONE_BY_ONE, stream);
    int failures = 0;
    for (enum pace pace = PACE_QUEUED; pace < PACES; pace++) {
        unsigned char *seen = run_chain(route, scene, pace, stream);
        if (memcmp(seen, expected, scene->image.arena.bytes) != 0) {
            print_error("OTHER BITS, %s, than one by one: %s\n",
                        pace == PACE_QUEUED ? "queued" : "captured", gpu_watched());
            failures++;
        }
        free(seen);
    }
    free(expected);
    return failures;
}

void waits_for_the_kernel_before_it(void **state)
{
    static const enum use uses[] = {USE_CAUSAL, USE_PAGED};
    struct route route = route_require(family_of(state));
    CUstream stream = gpu_stream();
    int failures = 0;
    for (int i = 0; i < COUNT_OF(uses); i++) {
        struct scene scene = open_fitted(&route, uses[i]);
        failures += count_early_reads(&route, &scene, stream);
        failures += count_hasty_chains(&route, &scene, stream);
        scene_close(&scene);
    }
    GPU(StreamDestroy, stream);
    assert_int_equal(failures, 0);
}

void calls_on_two_streams_stay_apart(void **state)
{
    struct route route = route_require(family_of(state));
    struct scene scenes[] = {open_fitted(&route, USE_PAGED), open_fitted(&route, USE_PAGED)};
    CUstream streams[] = {gpu_stream(), gpu_stream()};
    scene_refill(&scenes[1], scenes[0].image.spec.seed + 1, SCORES_PEAKED);
    route_watch(&route, &scenes[0], "beside another on a second stream");
    int failures = 0;
    for (int round = 0; round < ROUNDS && failures == 0; round++) {
        for (int i = 0; i < 2; i++)
            scene_reset(&scenes[i]);
        for (int i = 0; i < 2; i++)
            kernels_hold(streams[i], 1, DELAY_MS);
        for (int i = 0; i < 2 * LINKS; i++)
            failures += !route_queue(&route, &scenes[i % 2].args, streams[i % 2]);
        for (int i = 0; i < 2; i++)
            failures += !scene_is_right(&scenes[i], streams[i]);
    }
    for (int i = 0; i < 2; i++) {
        GPU(StreamDestroy, streams[i]);
        scene_close(&scenes[i]);
    }
    assert_int_equal(failures, 0);
}
