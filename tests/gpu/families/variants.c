#include "variants.h"

#include <stdlib.h>
#include <string.h>

#include "jit/build.h"
#include "jit/workspace.h"
#include "support/settings.h"
#include "tests/support/random.h"

void assert_ok(status outcome)
{
    if (outcome != STATUS_OK)
        fail_msg("%s, in %s", failure_text(), gpu_watched());
}

struct context *forced_require(void)
{
    gpu_require();
    settings_use_shared_cache("estimate");
    struct scope scope;
    assert_ok(context_enter(NULL, &scope));
    context_leave(&scope);
    assert_ok(driver_check(cu.CtxSynchronize(), "cuCtxSynchronize"));
    workspace_release_all(scope.context);
    return scope.context;
}

static void move_to_front(struct candidate *items, int64_t index)
{
    struct candidate chosen = items[index];
    items[index] = items[0];
    items[0] = chosen;
}

struct candidates family_candidates(const struct family *family, const struct problem *problem,
                                    const struct target *target)
{
    struct candidates candidates = {.problem = problem, .target = target};
    family->enumerate(&candidates);
    assert_false(candidates.out_of_memory);
    for (int i = 0; i < candidates.count; i++) {
        struct candidate *item = &candidates.items[i];
        item->model_ns = family->cost(problem, target, &item->variant);
        if (item->model_ns < candidates.items[0].model_ns)
            move_to_front(candidates.items, i);
    }
    return candidates;
}

int family_find_knob(const struct family *family, const char *name)
{
    for (int i = 0; i < family->knob_count; i++)
        if (strcmp(family->knobs[i].name, name) == 0)
            return i;
    return -1;
}

/* Compiles the variants together and drops those that the tuner would. Returns how many remain. */
static int keep_sound(const struct problem *problem, const struct target *target,
                      struct variant *variants, int count)
{
    struct recipe *recipes = host_allocate(count, sizeof *recipes);
    for (int i = 0; i < count; i++)
        recipes[i] = variant_recipe(&variants[i], problem, target);
    struct build *build = NULL;
    assert_ok(build_start(recipes, count, &build));
    for (struct built built; build_next(build, &built);)
        if (built.status == STATUS_OK && built.binary->degraded)
            variants[built.index].family = NULL;
    build_finish(build);
    free(recipes);

    int kept = 0;
    for (int i = 0; i < count; i++)
        if (variants[i].family)
            variants[kept++] = variants[i];
    return kept;
}

int variants_sample(const struct family *family, const struct problem *problem,
                    const struct target *target, int most, struct variant *variants)
{
    struct candidates candidates = family_candidates(family, problem, target);
    struct variant fallback = variant_default(family);
    if (candidates.count == 0)
        candidates_offer(&candidates, &fallback);
    struct random random = {settings_seed()};
    int count = 0;
    for (int i = 0; i < candidates.count && count < most && count < settings_scaled(most); i++) {
        if (i > 0)
            move_to_front(&candidates.items[i],
                          random_between(&random, 0, candidates.count - i - 1));
        variants[count++] = candidates.items[i].variant;
    }
    candidates_free(&candidates);
    return count > 0 ? keep_sound(problem, target, variants, count) : 0;
}

bool variant_load(struct context *context, const struct problem *problem,
                  const struct variant *variant, struct plan *plan)
{
    status outcome = plan_force(context, problem, variant, plan);
    if (outcome != STATUS_OK)
        print_error("NO PLAN for %s\n    %s\n", gpu_watched(), failure_text());
    return outcome == STATUS_OK;
}

bool was_launched(status outcome)
{
    if (outcome != STATUS_OK)
        print_error("FAILED LAUNCH of %s\n    %s\n", gpu_watched(), failure_text());
    return outcome == STATUS_OK;
}
