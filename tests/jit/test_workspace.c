/* Who owns a workspace: the stream, or the graph that captured it. */
#include "jit/workspace.h"
#include "tests/support/device.h"

enum { SMALL = 4096, LARGE = 1 << 24 };

/* Takes a workspace and gives it back, as one call does. */
static CUdeviceptr use(CUstream stream, size_t bytes)
{
    struct workspace workspace;
    assert_ok(workspace_take(device_context(), stream, bytes, &workspace));
    assert_non_null(fake_memory(workspace.address, bytes));
    assert_ok(workspace_give_back(&workspace, STATUS_OK));
    return workspace.address;
}

static CUgraph capture_use(CUstream stream, size_t bytes, CUdeviceptr *address)
{
    capture_begin(stream);
    *address = use(stream, bytes);
    return capture_end(stream);
}

TEST(calls_outside_a_capture_share_one_pool_and_keep_nothing)
{
    use(device_stream(), SMALL);
    use(NULL, LARGE);
    assert_int_equal(fake_live(FAKE_POOL), 1);
    device_assert_tidy();
}

TEST(a_graphs_workspace_outlives_larger_calls_and_trimming)
{
    CUstream stream = device_stream();
    CUdeviceptr address = 0;
    CUgraph graph = capture_use(stream, SMALL, &address);
    use(stream, LARGE);
    workspace_trim(device_context());
    assert_non_null(fake_memory(address, SMALL));

    cu.GraphDestroy(graph);
    workspace_trim(device_context());
    device_assert_tidy();
}

TEST(an_instance_keeps_the_workspace_of_a_destroyed_graph)
{
    CUdeviceptr address = 0;
    CUgraph graph = capture_use(device_stream(), SMALL, &address);
    CUgraphExec instance = NULL;
    assert_ok(CU(GraphInstantiateWithFlags, &instance, graph, 0));
    cu.GraphDestroy(graph);
    workspace_trim(device_context());
    assert_non_null(fake_memory(address, SMALL));
    cu.GraphExecDestroy(instance);
}

TEST(calls_in_one_capture_share_a_workspace_that_is_large_enough)
{
    CUstream stream = device_stream();
    capture_begin(stream);
    CUdeviceptr small = use(stream, SMALL);
    assert_int_equal(use(stream, SMALL / 2), small);
    assert_int_not_equal(use(stream, LARGE), small);
    cu.GraphDestroy(capture_end(stream));
}

TEST(only_a_dead_graphs_workspace_goes_to_another_graph)
{
    CUstream stream = device_stream();
    CUdeviceptr addresses[3];
    CUgraph first = capture_use(stream, SMALL, &addresses[0]);
    CUgraph second = capture_use(stream, SMALL, &addresses[1]);
    assert_int_not_equal(addresses[1], addresses[0]);
    cu.GraphDestroy(first);
    cu.GraphDestroy(capture_use(stream, SMALL, &addresses[2]));
    assert_int_equal(addresses[2], addresses[0]);
    cu.GraphDestroy(second);
}

TEST(a_call_on_another_stream_leaves_a_capture_valid)
{
    CUstream capturing = device_stream();
    CUstream other = device_stream();
    capture_begin(capturing);
    use(other, SMALL);
    assert_ok(CU(GraphDestroy, capture_end(capturing)));
}

TEST(a_graph_may_be_destroyed_after_the_context_is_released)
{
    CUdeviceptr address = 0;
    CUgraph graph = capture_use(device_stream(), SMALL, &address);
    context_release(device_context());
    assert_int_equal(fake_live(FAKE_MEMORY), 0);
    assert_ok(CU(GraphDestroy, graph));
}

TEST(any_failing_driver_call_is_reported_and_leaks_nothing)
{
    CUstream stream = device_stream();
    for (int capturing = 0; capturing < 2; capturing++) {
        bool failed = true;
        for (long successes = 0; failed; successes++) {
            struct context *context = device_context();
            struct workspace workspace;
            if (capturing)
                capture_begin(stream);
            fake_fail(NULL, successes, CUDA_ERROR_OUT_OF_MEMORY);
            status outcome = workspace_take(context, stream, SMALL, &workspace);
            failed = fake_stop_failing();
            assert_int_equal(outcome, failed ? STATUS_NO_MEMORY : STATUS_OK);
            if (!failed)
                assert_ok(workspace_give_back(&workspace, STATUS_OK));
            if (capturing)
                cu.GraphDestroy(capture_end(stream));
            context_release(context);
            device_assert_tidy();
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        device_test(calls_outside_a_capture_share_one_pool_and_keep_nothing),
        device_test(a_graphs_workspace_outlives_larger_calls_and_trimming),
        device_test(an_instance_keeps_the_workspace_of_a_destroyed_graph),
        device_test(calls_in_one_capture_share_a_workspace_that_is_large_enough),
        device_test(only_a_dead_graphs_workspace_goes_to_another_graph),
        device_test(a_call_on_another_stream_leaves_a_capture_valid),
        device_test(a_graph_may_be_destroyed_after_the_context_is_released),
        device_test(any_failing_driver_call_is_reported_and_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
