/* Contexts that are destroyed with no jit_release, and made again. The double counts any use of a
 * dead handle as a misuse. */
#include "autotune/dispatch.h"
#include "jit/workspace.h"
#include "tests/support/toy.h"

enum { LIVES = 50 };

static int open_with_workspaces(void **state)
{
    toy_open(state);
    device_configure((jit_config){.tune = JIT_TUNE_ESTIMATE});
    toy.codes[0].workspace_bytes = 1 << 20;
    return 0;
}

#define context_test(test) cmocka_unit_test_setup_teardown(test, open_with_workspaces, device_close)

static void call(CUstream stream)
{
    struct problem problem = toy_problem(1000);
    struct toy_operands operands = {0};
    assert_ok(CU(MemAlloc, &operands.output, 2 * sizeof(int)));
    assert_ok(dispatch(&problem, &operands, &(struct call_options){.stream = stream}));
    cu.MemFree(operands.output);
}

/* As after a preload, so that the workspace comes from the pool. */
static void call_with_a_pool(void)
{
    assert_ok(workspace_reserve(device_context(), 1));
    call(NULL);
}

TEST(a_reset_contexts_pool_is_freed_in_its_next_life)
{
    for (int life = 0; life < LIVES; life++) {
        call_with_a_pool();
        assert_int_equal(fake_live(FAKE_POOL), 1);
        assert_int_equal(fake_live(FAKE_MEMORY), 1);
        fake_primary_reset(0);
    }
}

TEST(a_destroyed_contexts_pool_is_freed_and_its_place_used_again)
{
    struct context *first = device_context();
    struct context *places[LIVES];
    int distinct = 0;
    call_with_a_pool();
    for (int life = 0; life < LIVES; life++) {
        CUcontext context = fake_context_create(life % 2);
        assert_ok(CU(CtxPushCurrent, context));
        call_with_a_pool();
        assert_int_equal(fake_live(FAKE_POOL), 2);
        int seen = 0;
        places[distinct] = device_context();
        while (places[seen] != places[distinct])
            seen++;
        distinct += seen == distinct;
        fake_context_destroy(context);
    }
    assert_in_range(distinct, 1, 2);
    long loads = fake_calls("ModuleLoadData");
    call(NULL);
    assert_ptr_equal(device_context(), first);
    assert_int_equal(fake_calls("ModuleLoadData"), loads);
}

TEST(a_graphs_workspace_dies_with_its_context_and_is_not_freed_again)
{
    device_context();
    CUcontext context = fake_context_create(1);
    CUstream stream = NULL;
    struct problem problem = toy_problem(1000);
    assert_ok(CU(CtxPushCurrent, context));
    assert_ok(CU(StreamCreate, &stream, CU_STREAM_NON_BLOCKING));
    capture_begin(stream);
    assert_ok(
        dispatch(&problem, &(struct toy_operands){0}, &(struct call_options){.stream = stream}));
    capture_end(stream);
    fake_context_destroy(context);
    call(NULL);
}

TEST(a_live_context_that_is_not_current_is_left_alone)
{
    CUcontext contexts[] = {device_other_context(0), device_other_context(1),
                            device_other_context(1)};
    for (int turn = 0; turn < 2 * COUNT_OF(contexts); turn++) {
        assert_ok(CU(CtxSetCurrent, contexts[turn % COUNT_OF(contexts)]));
        call(NULL);
    }
    assert_int_equal(fake_calls("ModuleLoadData"), COUNT_OF(contexts));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        context_test(a_reset_contexts_pool_is_freed_in_its_next_life),
        context_test(a_destroyed_contexts_pool_is_freed_and_its_place_used_again),
        context_test(a_graphs_workspace_dies_with_its_context_and_is_not_freed_again),
        context_test(a_live_context_that_is_not_current_is_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
