#include "docket.h"

#include <stdlib.h>
#include <string.h>

#include "jit/build.h"

static void *grown(void *items, int count, size_t size)
{
    items = realloc(items, (size_t)(count + 1) * size);
    if (!items)
        abort();
    return items;
}

void docket_add(struct docket *docket, struct task task, size_t call_size,
                const struct target *target)
{
    struct recipe recipe = variant_recipe(&task.variants[0], &task.problem, target);
    task.recipe = recipe_place(&recipe, docket->recipes, docket->recipe_count);
    task.call = memcpy(host_allocate(1, call_size), task.call, call_size);
    if (task.recipe == docket->recipe_count) {
        docket->recipes = grown(docket->recipes, docket->recipe_count, sizeof recipe);
        docket->recipes[docket->recipe_count++] = recipe;
    }
    docket->tasks = grown(docket->tasks, docket->task_count, sizeof task);
    docket->tasks[docket->task_count++] = task;
}

static void docket_free(const struct docket *docket)
{
    for (int i = 0; i < docket->task_count; i++)
        free(docket->tasks[i].call);
    free(docket->recipes);
    free(docket->tasks);
}

struct tally {
    int runs, failures, degraded;
};

/* The tuner would drop a degraded kernel too. */
static bool can_run(const struct built *built, const struct task *task, struct tally *tally)
{
    bool compiled = built->status == STATUS_OK;
    if (compiled && !built->binary->degraded)
        return true;
    print_error("%s: %s\n    %s\n", compiled ? "DEGRADED, so not run" : "NOT COMPILED",
                problem_format(&task->problem).text, variant_format(&task->variants[0]).text);
    if (!compiled)
        print_error("    %s\n", failure_text());
    tally->degraded += compiled;
    tally->failures += !compiled;
    return false;
}

void docket_run(const struct docket *docket, task_check *is_right, void *user)
{
    struct tally tally = {0};
    struct build *build = NULL;
    gpu_watch("the compiler");
    assert_ok(build_start(docket->recipes, docket->recipe_count, &build));
    for (struct built built; build_next(build, &built);) {
        for (int i = 0; i < docket->task_count; i++) {
            const struct task *task = &docket->tasks[i];
            if (task->recipe != built.index)
                continue;
            if (!can_run(&built, task, &tally))
                break;
            tally.runs += task->variant_count;
            tally.failures += !is_right(task, user);
        }
        gpu_watch("the compiler");
    }
    build_finish(build);
    print_message("%s: %d recipes (%d degraded), %d calls, %d variants run, %d failures\n",
                  docket->tasks[0].variants[0].family->name, docket->recipe_count, tally.degraded,
                  docket->task_count, tally.runs, tally.failures);
    docket_free(docket);
    assert_int_equal(tally.failures, 0);
    assert_true(tally.runs > 0);
}
