/* What a first call and a caller's workspace do to jit_attention. */
#include "tests.h"

#include "jit/numbers.h"
#include "route.h"
#include "support/graph.h"
#include "support/guarded.h"
#include "support/settings.h"

/* One step of decoding from a long cache, which cannot fill a GPU unless its keys are split. */
static struct scene open_step(void)
{
    struct spec spec = spec_of(USE_PAGED, 2, 8, 2, 1, 8000);
    return scene_open(&spec);
}

void cold_call_keeps_a_capture_valid(void **state)
{
    struct route route = route_require(family_of(state));
    struct scene scene = open_step();
    settings_use_empty_cache("measure");
    assert_ok((status)jit_release());
    CUstream stream = gpu_stream();
    route_watch(&route, &scene, "cold, in a capture");
    scene_fetch(&scene, stream);
    CUgraph graph = route_capture(&route, &scene, stream);
    assert_true(scene_repeats(&scene, stream));
    graph_run_once(graph, stream);
    assert_true(scene_is_right(&scene, stream) && scene_inputs_are_untouched(&scene));
    GPU(StreamDestroy, stream);
    scene_close(&scene);
}

void callers_workspace_may_have_any_size(void **state)
{
    struct route route = route_require(family_of(state));
    struct scene scene = open_step();
    size_t wanted = 0;
    route_watch(&route, &scene, "asking for its workspace");
    assert_ok((status)jit_attention_workspace(&scene.args, NULL, &wanted));
    print_message("the call wants a workspace of %zu bytes\n", wanted);
    const size_t sizes[] = {wanted, 2 * wanted + 1, wanted - (wanted > 0), wanted / 2, 256, 0};
    int failures = 0;
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        struct guarded workspace = guarded_open(sizes[i]);
        scene.args.workspace = gpu_pointer(workspace.address);
        scene.args.workspace_bytes = workspace.bytes;
        bool right = route_is_right(&route, &scene, NULL);
        if (wanted > 0 && sizes[i] >= wanted)
            right &= guarded_was_used(&workspace);
        if (!guarded_close(&workspace) || !right) {
            print_error("FAILED with a workspace of %zu bytes\n", sizes[i]);
            failures++;
        }
    }
    scene_close(&scene);
    assert_int_equal(failures, 0);
}
