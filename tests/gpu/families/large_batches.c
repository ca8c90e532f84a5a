/* Batches beyond a grid's side, and beyond 32-bit offsets. A family may decline either. */
#include "tests.h"

#include "offers.h"
#include "support/far.h"

enum { MOST_GROUPS = 2 };

/* The favourite, and the same in groups. Returns how many. */
static int choose(const struct family *family, const struct call *call, struct variant variants[2])
{
    const struct target *target = &context_current()->target;
    struct problem problem = problem_of(call);
    if (variants_sample(family, &problem, target, 1, variants) == 0)
        return 0;
    variants[1] = variants[0];
    return 1 + variant_set_groups(&variants[1], &problem, target, MOST_GROUPS);
}

static int count_wrong_in_long_batch(const struct family *family, struct call call)
{
    call.batch = 65537;
    struct variant variants[2];
    if (choose(family, &call, variants) == 0)
        return 0;
    struct product product;
    product_open(&product, &call);
    int failures = !forced_is_right(context_current(), &variants[0], &product, NULL);
    product_close(&product);
    return failures;
}

static bool is_right_far_apart(const struct variant *variant, struct product *product)
{
    struct plan plan;
    if (!force(context_current(), &product->call, variant, &plan))
        return false;
    matrix_reset(&product->d);
    struct far far = far_open(product);
    struct problem problem;
    struct gemm_operands operands;
    bool needed = false;
    assert_ok(gemm_canonical_ex(&far.args, &problem, &operands, &needed));
    assert_true(problem_equal(&problem, &plan.problem));
    assert_ok(plan_launch(&plan, &operands, NULL));
    far_close(&far, NULL);
    return product_is_right(product, NULL);
}

static int count_wrong_far_apart(const struct family *family, struct call call)
{
    call.batch = 3;
    call.beta = 1;
    call.residual = (struct input){call_out(&call)};
    struct variant variants[2];
    int count = choose(family, &call, variants);
    struct product product;
    product_open(&product, &call);
    int failures = 0;
    for (int i = 0; i < count; i++)
        failures += !is_right_far_apart(&variants[i], &product);
    product_close(&product);
    return failures;
}

void is_right_on_long_batches_and_long_strides(void **state)
{
    const struct family *family = family_of(state);
    const struct target *target = &forced_require()->target;
    struct call small = family_adapt(family, call_linear(16, 16, 8), target);
    struct call usual = family_adapt(family, call_linear(136, 264, 512), target);
    if (!family_takes(family, &usual, target))
        family_was_not_run(family, target);
    int failures = count_wrong_in_long_batch(family, small) + count_wrong_far_apart(family, usual);
    small.a.offset = usual.a.offset = usual.b.offset = 1;
    failures += count_wrong_in_long_batch(family, small) + count_wrong_far_apart(family, usual);
    assert_int_equal(failures, 0);
}
