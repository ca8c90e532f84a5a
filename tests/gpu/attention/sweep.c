/* Each family's results, over its search space and the calls that it takes. */
#include "tests.h"

#include <inttypes.h>

#include "agenda.h"
#include "jit/build.h"
#include "support/graph.h"
#include "support/settings.h"

enum { RECIPES = 24 };

struct tally {
    int runs, failures, degraded;
};

static bool keeps_to_its_sms(const struct route *route, const struct scene *scene, CUstream stream)
{
    if (scene->args.max_sms == 0)
        return true;
    CUgraph graph = route_capture(route, scene, stream);
    int64_t blocks = graph_largest_grid(graph);
    GPU(GraphDestroy, graph);
    if (blocks > scene->args.max_sms)
        print_error("TOO MANY BLOCKS, %" PRId64 ", in %s\n", blocks, gpu_watched());
    return blocks <= scene->args.max_sms;
}

/* A call's first failure tells enough. */
static void run_task(struct route *route, const struct task *task, CUstream stream,
                     struct tally *tally)
{
    struct scene scene = scene_open(&task->spec);
    bool right = true;
    for (int i = 0; i < task->variant_count && right; i++, tally->runs++)
        right = route_force(route, &scene, &task->variants[i]) &&
                route_is_right(route, &scene, stream) && keeps_to_its_sms(route, &scene, stream);
    tally->failures += !scene_inputs_are_untouched(&scene) || !right;
    scene_close(&scene);
}

static void run_recipe(struct route *route, const struct agenda *agenda, const struct built *built,
                       CUstream stream, struct tally *tally)
{
    for (int i = 0; i < agenda->task_count; i++) {
        const struct task *task = &agenda->tasks[i];
        if (task->recipe != built->index)
            continue;
        bool compiled = built->status == STATUS_OK;
        if (compiled && !built->binary->degraded) {
            run_task(route, task, stream, tally);
            continue;
        }
        struct problem problem = spec_problem(&task->spec);
        print_error("%s: %s\n    %s\n", compiled ? "DEGRADED, so not run" : "NOT COMPILED",
                    problem_format(&problem).text, variant_format(&task->variants[0]).text);
        if (!compiled)
            print_error("    %s\n", failure_text());
        tally->degraded += compiled;
        tally->failures += !compiled;
        return;
    }
}

void attends_as_the_reference_on_random_calls(void **state)
{
    const struct subject *subject = *state;
    struct route route = route_require(subject->family);
    struct agenda agenda =
        agenda_make(route.family, &route.context->target, settings_scaled(RECIPES),
                    settings_scale() >= 1, subject->dtype);
    if (agenda.recipe_count == 0)
        route_was_not_run(&route);

    CUstream stream = gpu_stream();
    struct tally tally = {0};
    struct build *build = NULL;
    gpu_watch("the compiler");
    assert_ok(build_start(agenda.recipes, agenda.recipe_count, &build));
    for (struct built built; build_next(build, &built);) {
        run_recipe(&route, &agenda, &built, stream, &tally);
        gpu_watch("the compiler");
    }
    build_finish(build);
    GPU(StreamDestroy, stream);

    print_message("%s: %d recipes (%d degraded), %d calls, %d variants run, %d failures\n",
                  route.family->name, agenda.recipe_count, tally.degraded, agenda.task_count,
                  tally.runs, tally.failures);
    agenda_free(&agenda);
    assert_int_equal(tally.failures, 0);
    assert_true(tally.runs > 0);
}
