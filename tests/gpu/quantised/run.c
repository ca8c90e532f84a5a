#include "run.h"

void run_docket(const struct docket *docket, const struct family *family, struct context *context,
                task_check *is_right)
{
    /* Every family is meant for Hopper. */
    if (docket->task_count == 0 && !context->target.wgmma)
        skip();
    if (docket->task_count == 0)
        fail_msg("no variant of the family %s was run", family->name);
    docket_run(docket, is_right, context);
}

void run_specs(void **state, const struct spec *specs, int count, task_adder *add,
               task_check *is_right)
{
    struct context *context = forced_require();
    const struct family *family = family_of(state);
    struct docket docket = {0};
    int failures = 0;
    for (int i = 0; i < count; i++) {
        if (family)
            add(&docket, family, &specs[i], &context->target);
        else
            failures += !is_right(&(struct task){(void *)&specs[i]}, context);
    }
    if (family)
        run_docket(&docket, family, context, is_right);
    assert_int_equal(failures, 0);
}
