#include "route.h"

#include "support/graph.h"
#include "support/guarded.h"

enum { FEW_QUERIES = 2, WIDE_DIM = 320 };

struct route route_require(const struct family *family)
{
    return (struct route){forced_require(), family};
}

static struct problem make_canonical(const jit_attention_args *args, struct attention_call *call)
{
    struct problem problem;
    bool needed = false;
    assert_ok(attention_canonical(args, &problem, call, &needed));
    assert_true(needed);
    return problem;
}

struct problem spec_problem(const struct spec *spec)
{
    struct arena arena = arena_nowhere(spec);
    struct attention_call call;
    return make_canonical(&arena.args, &call);
}

static struct spec changed(struct spec spec, unsigned changes)
{
    if (changes & FREE_QUERIES && spec.q_len > FEW_QUERIES)
        spec.q_len = FEW_QUERIES;
    if (changes & FREE_DIM)
        spec.dim = WIDE_DIM;
    if (changes & FREE_ALIGNMENT)
        spec.storage[OPERAND_K].offset = 1;
    if (changes & FREE_PAGES)
        spec.page_rows = 0;
    return spec;
}

/* 0 if the family offers nothing, 2 if its favourite is the model's, and otherwise 1. */
static int aptness(const struct route *route, const struct spec *spec, struct variant *favourite)
{
    struct problem problem = spec_problem(spec);
    struct candidates candidates;
    assert_ok(candidates_rank(&problem, &route->context->target, &candidates));
    int place = 0;
    while (place < candidates.count && candidates.items[place].variant.family != route->family)
        place++;
    int apt = (place < candidates.count) + (place == 0);
    if (apt)
        *favourite = candidates.items[place].variant;
    for (int i = candidates.count - 1; i >= place && route->prefers_workspace; i--) {
        const struct variant *variant = &candidates.items[i].variant;
        if (variant->family == route->family && variant_needs_workspace(variant, &problem))
            *favourite = *variant;
    }
    candidates_free(&candidates);
    return apt;
}

bool route_fit(struct route *route, struct spec *spec, unsigned freedoms)
{
    if (!route->family)
        return true;
    const struct spec wanted = *spec;
    struct variant variant = {0};
    /* Only sizes change for the sake of a call that suits the family better. */
    for (int changes = 0, best = 0; changes <= (best ? FREE_DIM : FREE_ALL); changes++) {
        struct spec other = changed(wanted, changes & freedoms);
        struct variant favourite;
        int apt = aptness(route, &other, &favourite);
        if (apt > best) {
            best = apt;
            variant = favourite;
            *spec = other;
        }
    }
    struct problem problem = spec_problem(spec);
    if (!variant.family) {
        print_message("%s declines %s\n", route->family->name, problem_format(&problem).text);
        return false;
    }
    gpu_watch("compiling %s for %s", variant_format(&variant).text, problem_format(&problem).text);
    assert_true(variant_load(route->context, &problem, &variant, &route->plan));
    return true;
}

void route_was_not_run(const struct route *route)
{
    /* Every family is meant for Hopper. */
    if (!route->context->target.wgmma)
        skip();
    fail_msg("no variant of the family %s was run", route->family->name);
}

void route_watch(const struct route *route, const struct scene *scene, const char *note)
{
    struct problem problem = spec_problem(&scene->image.spec);
    gpu_watch("%s\n    %s%s%s\n%s", problem_format(&problem).text,
              route->family ? variant_format(&route->plan.variant).text : "jit_attention",
              note ? ", " : "", note ? note : "", image_describe(&scene->image).text);
}

bool route_force(struct route *route, const struct scene *scene, const struct variant *variant)
{
    struct problem problem = spec_problem(&scene->image.spec);
    route->family = variant->family;
    route->plan.variant = *variant;
    route_watch(route, scene, NULL);
    return variant_load(route->context, &problem, variant, &route->plan);
}

bool route_queue(const struct route *route, const jit_attention_args *args, CUstream stream)
{
    if (!route->family)
        return was_launched((status)jit_attention(args, stream));
    struct attention_call call;
    struct problem problem = make_canonical(args, &call);
    assert_true(problem_equal(&problem, &route->plan.problem));
    return was_launched(plan_launch(&route->plan, &call, stream));
}

static bool is_right_in(const struct route *route, const struct scene *scene,
                        struct guarded workspace, CUstream stream)
{
    struct attention_call call;
    make_canonical(&scene->args, &call);
    bool deprived = workspace.bytes < route->plan.workspace_bytes;
    route_watch(route, scene, deprived ? "without its workspace" : NULL);
    scene_reset(scene);
    return was_launched(
               plan_launch_in(&route->plan, &call, workspace.address, workspace.bytes, stream)) &&
           scene_is_right(scene, stream);
}

static bool is_right_once(const struct route *route, const struct scene *scene, CUstream stream)
{
    const struct guarded none = {0};
    if (!route->family) {
        route_watch(route, scene, NULL);
        scene_reset(scene);
        return route_queue(route, &scene->args, stream) && scene_is_right(scene, stream);
    }
    if (route->plan.workspace_bytes == 0)
        return is_right_in(route, scene, none, stream);
    if (!plan_needs_workspace(&route->plan) && !is_right_in(route, scene, none, stream))
        return false;
    struct guarded workspace = guarded_open(route->plan.workspace_bytes);
    bool right = is_right_in(route, scene, workspace, stream);
    return guarded_close(&workspace) && right;
}

bool route_is_right(const struct route *route, const struct scene *scene, CUstream stream)
{
    if (!is_right_once(route, scene, stream))
        return false;
    route_watch(route, scene, "repeated");
    scene_reset(scene);
    return route_queue(route, &scene->args, stream) && scene_repeats(scene, stream);
}

CUgraph route_capture(const struct route *route, const struct scene *scene, CUstream stream)
{
    graph_begin(stream);
    bool queued = route_queue(route, &scene->args, stream);
    CUgraph graph = graph_end(stream);
    assert_true(queued);
    return graph;
}
