/* Rows that crews of blocks share, whose members wait for each other. */
#include "tests.h"

#include <stdlib.h>
#include <unistd.h>

#include "families/docket.h"
#include "host/operator/operator.h"
#include "jit/launch.h"
#include "jit/numbers.h"
#include "support/kernels.h"

enum { FEW_SMS = 5, HOLD_MS = 20, HOLD_START_US = 1000 };

static bool repeats_on_few_sms(const struct scene *scene, CUstream stream)
{
    CUstream other = gpu_stream();
    unsigned char *expected = scene_fetch(scene, PART_Y, stream);
    scene_watch(scene, "beside a kernel that holds most SMs");
    scene_reset(scene);
    int held = gpu_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) - FEW_SMS;
    kernels_hold(other, (int)max64(held, 1), HOLD_MS);
    usleep(HOLD_START_US);
    bool right = scene_queue(scene, &scene->args, stream) && scene_is_right(scene, stream);
    unsigned char *seen = scene_fetch(scene, PART_Y, stream);
    size_t bytes = (size_t)scene->image.of[spec_home(&scene->image.spec, PART_Y)].size;
    if (right && memcmp(seen, expected, bytes) != 0) {
        print_error("OTHER BITS than on the whole GPU: %s\n", gpu_watched());
        right = false;
    }
    free(seen);
    free(expected);
    GPU(StreamSynchronize, other);
    GPU(StreamDestroy, other);
    return right;
}

static bool task_repeats(const struct task *task, void *context)
{
    CUstream stream = gpu_stream();
    struct scene scene = scene_open(task->call);
    kernels_load();
    bool right = scene_force(&scene, context, &task->variants[0]) && scene_plays(&scene, stream) &&
                 repeats_on_few_sms(&scene, stream);
    scene_close(&scene);
    GPU(StreamDestroy, stream);
    return right;
}

static bool serves(const char *variant, const struct task *task, const struct target *target)
{
    const struct spec *spec = task->call;
    if (strstr(variant, "keep") && !(op_normalises(spec->op) && spec->batch == 1))
        return false;
    return !strstr(variant, "ahead") ||
           (target->capability >= FIRST_WITH_CP_ASYNC && spec->of[PART_SUM].dtype != JIT_F32 &&
            operator_of(&task->problem).spacing != SPACING_LOOSE);
}

/* Several rows for each crew, several passes, and more parts than any GPU has room for. */
void crews_give_the_same_bits_on_any_number_of_sms(void **state)
{
    (void)state;
    static const char *const variants[] = {
        "rows:held=3,loop=256,groups=100,lag=1,stash=1,prefetch=1",
        "rows:held=3,loop=64,groups=7,lag=1,stash=1,prefetch=1",
        "rows:held=3,loop=64,groups=4096,lag=1,stash=1",
        "rows:held=2,loop=512,groups=128",
        "rows:held=2,loop=128,groups=20,prefetch=1,lag=1",
        "rows:held=2,loop=64,groups=5,prefetch=1,park=4",
        "rows:held=2,loop=64,groups=40,park=24",
        "rows:held=3,loop=64,groups=700,lag=1,stash=1,keep=1",
        "rows:held=3,loop=256,groups=100,prefetch=1,keep=1",
        "rows:held=3,loop=256,groups=100,lag=1,stash=1,ahead=1",
        "rows:held=3,loop=64,groups=700,lag=1,stash=1,keep=1,ahead=1",
    };
    struct spec specs[] = {
        spec_usual(JIT_OP_SOFTMAX, JIT_BF16, 7, 100000),
        spec_usual(JIT_OP_SOFTMAX, JIT_F32, 11, 70001),
        spec_usual(JIT_OP_LAYER_NORM, JIT_F16, 21, 90001),
        spec_usual(JIT_OP_RMS_NORM, JIT_BF16, 14, 60000),
        spec_usual(JIT_OP_RMS_NORM, JIT_BF16, 9, 80003),
        spec_usual(JIT_OP_LAYER_NORM, JIT_BF16, 13, 50001),
        spec_usual(JIT_OP_LAYER_NORM, JIT_BF16, 5, 70005),
        spec_usual(JIT_OP_SOFTMAX, JIT_F16, 13, 50000),
    };
    specs[0].of[PART_Y].over = specs[1].of[PART_Y].over = PART_X;
    specs[1].values = VALUES_HARD;
    specs[2].of[PART_RESIDUAL] = specs[2].of[PART_X];
    specs[3].of[PART_RESIDUAL] = specs[3].of[PART_SUM] = specs[3].of[PART_X];
    specs[3].of[PART_SUM].over = PART_RESIDUAL;
    specs[4].of[PART_RESIDUAL] = specs[4].of[PART_SUM] = specs[4].of[PART_X];
    specs[4].of[PART_SUM].dtype = JIT_F32;
    for (int i = 5; i <= 7; i += 2) {
        specs[i].of[PART_X_ROWS].dtype = specs[i].of[PART_Y_ROWS].dtype = JIT_I32;
        specs[i].x_row_count = 6;
        specs[i].y_row_count = 11;
    }
    specs[6].of[PART_RESIDUAL] = specs[6].of[PART_SUM] = specs[6].of[PART_X];
    for (enum part part = 0; part <= PART_RESIDUAL; part++)
        specs[6].of[part].placement = (struct placement){.padding = part % 3, .offset = 1 + part};
    specs[0].batch = specs[1].batch = specs[6].batch = 2;
    struct context *context = forced_require();
    struct docket docket = {0};
    for (int i = 0; i < COUNT_OF(specs); i++)
        for (int j = 0; j < COUNT_OF(variants); j++) {
            struct task task = {&specs[i], spec_problem(&specs[i]), .variant_count = 1};
            assert_ok(variant_parse(&operator_operation, variants[j], &task.variants[0]));
            if (serves(variants[j], &task, &context->target))
                docket_add(&docket, task, sizeof specs[i], &context->target);
        }
    docket_run(&docket, task_repeats, context);
}
