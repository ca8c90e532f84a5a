/* Sums that are split over groups of blocks, whose partial results need a workspace. */
#include "tests.h"

#include "forced.h"
#include "jit/numbers.h"
#include "jit/workspace.h"
#include "support/graph.h"
#include "support/kernels.h"
#include "support/settings.h"

enum { SAMPLES = 3, CALLS = 10000, CALLS_PER_ROUND = 200, QUEUEING_MS = 2, CANARIES = 8 };

/* Of a few variants, the one with the most groups; but no more than `most` of them. */
static struct plan plan_in_groups(struct context *context, const struct call *call, int most)
{
    struct problem problem = problem_of(call);
    struct variant variants[SAMPLES];
    int count =
        variants_sample(&gemm_split, &problem, &context->target, "groups", SAMPLES, variants);
    if (count == 0)
        family_was_not_run(&gemm_split, &context->target);
    int groups = family_knob(&gemm_split, "groups");
    int widest = 0;
    for (int i = 1; i < count; i++)
        if (variants[i].knobs[groups] > variants[widest].knobs[groups])
            widest = i;
    variants[widest].knobs[groups] = (int)min64(most, variants[widest].knobs[groups]);
    struct plan plan;
    assert_true(force(context, call, &variants[widest], &plan));
    return plan;
}

void split_sums_on_two_streams_stay_apart(void **state)
{
    (void)state;
    struct context *context = forced_require();
    struct call call = call_linear(64, 64, 65536);
    struct product products[2];
    CUstream streams[2];
    for (int i = 0; i < 2; i++) {
        call.seed = settings_seed() + i;
        product_open(&products[i], &call);
        streams[i] = gpu_stream();
    }
    struct plan plan = plan_in_groups(context, &call, INT_MAX);

    for (int done = 0; done < settings_scaled(CALLS); done += CALLS_PER_ROUND) {
        /* Both queues fill up first, so that the calls overlap on the GPU. */
        for (int i = 0; i < 2; i++)
            matrix_reset(&products[i].c);
        for (int i = 0; i < 2; i++)
            kernels_hold(streams[i], 1, QUEUEING_MS);
        for (int i = 0; i < CALLS_PER_ROUND; i++)
            assert_true(forced_queue(&plan, &products[i % 2], streams[i % 2]));
        for (int i = 0; i < 2; i++)
            assert_true(product_is_right(&products[i], streams[i]));
    }
    for (int i = 0; i < 2; i++) {
        product_close(&products[i]);
        GPU(StreamDestroy, streams[i]);
    }
}

/* Runs it directly, then from a graph of its own, which is then destroyed. */
static void run_larger_call(struct context *context, CUstream stream)
{
    struct call call = call_linear(192, 256, 16384);
    struct product product;
    product_open(&product, &call);
    struct plan plan = plan_in_groups(context, &call, INT_MAX);
    assert_true(forced_queue(&plan, &product, stream));
    assert_true(product_is_right(&product, stream));

    matrix_reset(&product.c);
    graph_begin(stream);
    assert_true(forced_queue(&plan, &product, stream));
    graph_run_once(graph_end(stream), stream);
    assert_true(product_is_right(&product, stream));
    product_close(&product);
}

void split_sum_in_a_graph_outlives_larger_calls(void **state)
{
    (void)state;
    struct context *context = forced_require();
    struct call call = call_linear(64, 64, 65536);
    struct product product;
    product_open(&product, &call);
    struct plan plan = plan_in_groups(context, &call, 4);

    CUstream stream = gpu_stream();
    CUgraphExec instances[2];
    graph_begin(stream);
    assert_true(forced_queue(&plan, &product, stream));
    CUgraph graph = graph_end(stream);
    for (int i = 0; i < COUNT_OF(instances); i++)
        GPU(GraphInstantiateWithFlags, &instances[i], graph, 0);
    GPU(GraphDestroy, graph);

    run_larger_call(context, stream);
    workspace_trim(context);

    /* One of these would take the workspace's place, had it been freed. */
    struct matrix canaries[CANARIES];
    for (int i = 0; i < CANARIES; i++) {
        struct matrix_shape shape = {.dtype = JIT_F32, .rows = 8 << i, .columns = 1024};
        matrix_open(&canaries[i], &shape, NULL);
    }
    gpu_watch("a replay of %s", variant_format(&plan.variant).text);
    for (int i = 0; i < COUNT_OF(instances); i++) {
        matrix_reset(&product.c);
        GPU(GraphLaunch, instances[i], stream);
        assert_true(product_is_right(&product, stream));
        GPU(GraphExecDestroy, instances[i]);
    }
    for (int i = 0; i < CANARIES; i++) {
        assert_true(matrix_is_untouched(&canaries[i]));
        matrix_close(&canaries[i]);
    }
    product_close(&product);
    GPU(StreamDestroy, stream);
}
