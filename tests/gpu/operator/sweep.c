/* Each op's results, over its families' search spaces and through the public call. */
#include "tests.h"

#include "agenda.h"
#include "host/operator/operator.h"
#include "jit/launch.h"
#include "jit/numbers.h"
#include "support/settings.h"

enum { KERNELS = 16, PUBLIC_KERNELS = 9, PLAIN_KERNELS = 4, EXACT_KERNELS = 3 };

/* With no context, the call is the public one. A call's first failure tells enough. */
static bool task_is_right(const struct task *task, void *context)
{
    struct scene scene = scene_open(task->call);
    bool right = true;
    for (int i = 0; i < task->variant_count && right; i++)
        right = (!context || scene_force(&scene, context, &task->variants[i])) &&
                scene_plays(&scene, NULL);
    if (right && scene.plan.workspace_bytes > 0 && !plan_needs_workspace(&scene.plan)) {
        scene.deprived = true;
        scene_watch(&scene, "without its workspace");
        right = scene_plays(&scene, NULL);
    }
    right &= scene_inputs_are_untouched(&scene);
    scene_close(&scene);
    return right;
}

void variants_agree_with_the_reference(void **state)
{
    struct context *context = forced_require();
    struct docket docket = {0};
    for (int i = 0; i < operator_operation.family_count; i++) {
        const struct family *family = operator_operation.families[i];
        bool plain = family == operation_plain_family(&operator_operation);
        agenda_add_variants(&docket, family, &context->target, op_of(state),
                            settings_scaled(plain ? PLAIN_KERNELS : KERNELS),
                            settings_scale() >= 1);
    }
    docket_run(&docket, task_is_right, context);
}

void calls_agree_with_the_reference(void **state)
{
    struct context *context = forced_require();
    struct docket docket = {0};
    agenda_add_favourites(&docket, &context->target, op_of(state), settings_scaled(PUBLIC_KERNELS));
    docket_run(&docket, task_is_right, NULL);
}

/* For a memory checker, which sees even a read that stays within the last 16 bytes. */
void stays_within_allocations_of_exact_size(void **state)
{
    (void)state;
    struct context *context = forced_require();
    struct docket docket = {0};
    for (jit_op op = JIT_OP_MAP; op <= JIT_OP_DOT; op++)
        for (int i = 0; i + 1 < operator_operation.family_count; i++)
            agenda_add_variants(&docket, operator_operation.families[i], &context->target, op,
                                settings_scaled(EXACT_KERNELS), false);
    for (int i = 0; i < docket.task_count; i++)
        ((struct spec *)docket.tasks[i].call)->site = SITE_ALLOCATED;
    docket_run(&docket, task_is_right, context);
}

/* Pairings of knobs that are seldom drawn. The last round is ragged, and with 3 rows some blocks
 * have none. */
void rounds_end_anywhere(void **state)
{
    (void)state;
    static const struct {
        const char *variant;
        int64_t columns;
        int capability;
    } cases[] = {
        {"rows:held=2,rounds=8,prefetch=1", 100, 0},
        {"rows:held=2,rounds=8,ahead=1", 100, FIRST_WITH_CP_ASYNC},
        {"rows:held=3,rounds=8,ahead=1", 4097, FIRST_WITH_CP_ASYNC},
        {"rows:held=4,rounds=8,split=3", 9001, FIRST_WITH_CLUSTERS},
        {"rows:held=4,rounds=8,split=3,ahead=1", 9001, FIRST_WITH_CLUSTERS},
        {"rows:held=2,rounds=32,split=8,ahead=1", 8192, FIRST_WITH_CLUSTERS},
    };
    static const int64_t row_counts[] = {3, 61, 333};
    struct context *context = forced_require();
    struct docket docket = {0};
    for (int i = 0; i < COUNT_OF(cases); i++)
        for (int j = 0; j < 2 * COUNT_OF(row_counts); j++) {
            struct spec spec = spec_usual(j % 2 ? JIT_OP_LAYER_NORM : JIT_OP_SOFTMAX, JIT_BF16,
                                          row_counts[j / 2], cases[i].columns);
            spec.of[PART_Y].over = PART_X;
            spec.values = VALUES_HARD;
            struct task task = {&spec, spec_problem(&spec), .variant_count = 1};
            assert_ok(variant_parse(&operator_operation, cases[i].variant, &task.variants[0]));
            if (context->target.capability >= cases[i].capability)
                docket_add(&docket, task, sizeof spec, &context->target);
        }
    docket_run(&docket, task_is_right, context);
}
