#include "tests/support/kernels.h"

#include "autotune/plan.h"
#include "autotune/trial.h"
#include "jit/build.h"
#include "jitgemm.h"

enum { FIRST_BLACKWELL = 100, WARP = 32, BLOCK_REGISTERS = 64 << 10, REGISTER_STEP = 8 };

/* Of the last plan's launches. The product's kernel is its last. */
static struct launched {
    bool dependent;
    unsigned threads;
} launched;

static double note_launch(const struct fake_run *run)
{
    launched.dependent |= run->dependent;
    launched.threads = run->threads;
    return FAKE_KERNEL_NS;
}

static const char *compiler_version(void)
{
    const struct compiler *compiler = NULL;
    assert_ok(compiler_load(&compiler));
    return compiler->version;
}

bool kernels_use_gpu(int capability)
{
    char arch[ARCH_NAME_SIZE];
    struct target card;
    snprintf(arch, sizeof arch, "sm_%d", capability);
    assert_ok(target_from_arch(arch, &card));
    assert_ok(jit_release());
    fake_restart(capability);
    fake_set_kernel(note_launch);
    fake_gpu(0)->sm_count = card.sm_count;
    fake_gpu(0)->l2_bytes = (int)card.l2_bytes;
    return capability < FIRST_BLACKWELL || strverscmp(compiler_version(), "12.8") >= 0;
}

int kernels_open(void **state)
{
    device_open_with_cubins(state);
    kernels_use_gpu(90);
    return 0;
}

static void add_recipe(struct recipe *recipes, int *count, const struct recipe *recipe)
{
    for (int i = 0; i < *count; i++)
        if (recipe_equal(&recipes[i], recipe))
            return;
    recipes[(*count)++] = *recipe;
}

void kernels_compile(const struct problem *problems, const struct variant *variants, int count)
{
    const struct target *target = &device_context()->target;
    struct recipe *recipes = calloc((size_t)count * (1 + TRIAL_RECIPES), sizeof *recipes);
    assert_present(recipes);
    int distinct = 0;
    for (int i = 0; i < count; i++) {
        struct recipe needed[1 + TRIAL_RECIPES] = {
            variant_recipe(&variants[i], &problems[i], target)};
        trial_recipes(&problems[i], target, needed + 1);
        for (int j = 0; j < COUNT_OF(needed); j++)
            add_recipe(recipes, &distinct, &needed[j]);
    }
    struct build *build = NULL;
    assert_ok(build_start(recipes, distinct, &build));
    /* kernels_exercise meets a failure again, and names the variant. */
    for (struct built built; build_next(build, &built);)
        continue;
    build_finish(build);
    free(recipes);
}

static void launch_once(const struct problem *problem, const struct variant *variant,
                        const struct binary *binary)
{
    struct plan plan;
    struct trial trial;
    assert_ok(trial_open(device_context(), problem, &trial));
    launched = (struct launched){0};
    status outcome = plan_make(device_context(), problem, variant, binary, &plan);
    if (outcome == STATUS_OK)
        outcome = plan_launch(&plan, trial_operands(&trial, 0), trial.stream);
    trial_close(&trial);
    assert_that(outcome == STATUS_OK && fake_take_misuses() == 0, "%s for %s: %s",
                variant_format(variant).text, problem_format(problem).text, failure_text());
}

const char *kernels_exercise(const struct problem *problem, const struct variant *variant,
                             const struct binary **binary)
{
    static char *ptx;
    const struct target *target = &device_context()->target;
    struct recipe recipe = variant_recipe(variant, problem, target);
    assert_that(build_one(&recipe, binary) == STATUS_OK, "%s for %s: %s",
                variant_format(variant).text, problem_format(problem).text, failure_text());
    assert_that(!(*binary)->degraded, "%s is degraded for %s", variant_format(variant).text,
                problem_format(problem).text);
    if (getenv("JITGEMM_NVRTC"))
        assert_string_equal((*binary)->compiler, compiler_version());
    free(ptx);
    ptx = binary_stored_ptx(*binary);
    assert_present(ptx);
    assert_contains(ptx, target->arch);
    /* Only atomic sums are spelt so, and their bits would differ from run to run. */
    assert_lacks(ptx, ".add.f");
    assert_lacks(ptx, ".add.noftz");
    if (!target->wgmma)
        assert_lacks(ptx, "wgmma");

    launch_once(problem, variant, *binary);
    if (launched.dependent)
        assert_contains(ptx, "griddepcontrol.wait");
    assert_in_range(round_up((*binary)->registers, REGISTER_STEP) *
                        round_up(launched.threads, WARP),
                    1, BLOCK_REGISTERS);
    return ptx;
}
